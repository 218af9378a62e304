// Hashes and tests the contents of pages. Pure functions, safe anywhere.
#pragma once

#include <array>
#include <cstring>

#include "policy/base/hash.h"
#include "policy/base/units.h"

namespace memplace::replica {

/// Whether so many pages that the program never touched may take memory beside those that it did.
constexpr bool is_small_waste(std::size_t untouched, std::size_t touched) {
    return untouched <= touched / 8;
}

inline bool is_equal(Range page, Address other) {
    return std::memcmp(page.data(), reinterpret_cast<const void*>(other), page.size()) == 0;
}

/// Never 0. It only finds candidates: pages are compared before they are shared.
inline std::uint32_t fingerprint(Range page) {
    std::array<Hash, 8> lanes;  // which the CPU works on side by side
    for (Address line = page.begin; line < page.end; line += sizeof(std::uint64_t) * lanes.size()) {
#pragma GCC unroll 8
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
            std::uint64_t word = 0;
            std::memcpy(&word, reinterpret_cast<const void*>(line + lane * sizeof word), sizeof word);
            lanes[lane].add(word);
        }
    }
    Hash all;
    for (const Hash& lane : lanes) all.add(lane.value());
    return static_cast<std::uint32_t>(all.value() >> 32) | 1U << 31;
}

}  // namespace memplace::replica
