// How much room a block takes: the size class of a small one, and where a large one lies in its span. Pure functions.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "interposer/arena/glibc.h"
#include "interposer/arena/page_map.h"
#include "policy/base/units.h"

namespace memplace::arena {

// The sizes to which small blocks are rounded: steps of 16 bytes up to 256, then eight steps to each doubling.

inline constexpr Bytes kLargestSmall = 32 * kKiB;
/// Every block has at least this alignment.
inline constexpr Bytes kQuantum = 16;

/// `size` is from 1 to kLargestSmall. If it is a multiple of a power of two, so is the size of its class.
constexpr unsigned class_of(Bytes size) {
    const auto shift = static_cast<unsigned>(std::bit_width((size - 1) | 255)) - 4;
    return (shift - 4) * 8 + static_cast<unsigned>((size - 1) >> shift);
}

constexpr Bytes size_of(unsigned size_class) {
    return size_class < 8 ? (size_class + 1) * kQuantum : Bytes{(size_class % 8 + 9UL) << (size_class / 8 + 3)};
}

inline constexpr unsigned kSizeClasses = class_of(kLargestSmall) + 1;

/// The same as class_of by one look-up, for a block that needs no more than the least alignment. `size` may be 0.
inline unsigned class_of_aligned(Bytes size) {
    static constexpr auto kClasses = [] {
        std::array<std::uint8_t, kLargestSmall / kQuantum + 1> classes{};
        for (std::size_t quanta = 1; quanta < classes.size(); ++quanta)
            classes[quanta] = static_cast<std::uint8_t>(class_of(quanta * kQuantum));
        return classes;
    }();
    return kClasses[(size + kQuantum - 1) / kQuantum];
}

/// The least room on either side of a block: one cache line.
inline constexpr Bytes kSlack = 64;

struct BlockLayout {
    Bytes size = 0;    ///< of the span
    Bytes offset = 0;  ///< of the block in it
};

/// The size of a span that holds a block at that offset.
constexpr Bytes span_size_for(Bytes size, Bytes offset, Bytes page) {
    if (size < kFirstMmapThreshold && offset < page) return round_up(offset + size + kSlack, page);
    // Untouched pages cost nothing. The very last of the largest blocks is for PageHeap's look at their mapping.
    return round_up(size, page) + (size < kLargestMmapThreshold ? 2 : 3) * page;
}

/// Blocks of consecutive turns start in different cache sets.
constexpr BlockLayout lay_out_block(Bytes size, Bytes alignment, Bytes page, Bytes turn) {
    if (alignment >= PageMap::kPage) return {span_size_for(size, page, page), page};
    const Bytes step = std::max(alignment, kSlack);
    const Bytes span = span_size_for(size, step, page);
    const Bytes starts = std::min(span - size - kSlack, PageMap::kPage - step) / step;
    constexpr Bytes kStride = 79;  // a prime above the number of starts, so that each has its turn
    return {span, step * (1 + static_cast<std::uint32_t>(turn * kStride) % static_cast<std::uint32_t>(starts))};
}

}  // namespace memplace::arena
