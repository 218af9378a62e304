// How long a site's blocks lived, in constant space. Part of the profile format. Safe inside malloc.
//
// Whether a block was short-lived depends on the length of the run, which is known only at its end. But a run is at
// least as long as the longest life seen, so lives under a sixteenth of that are short whatever happens, and only
// the top four octaves need bins.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::format {

struct Lifetimes {
    static constexpr std::uint64_t kBins = 18;

    /// Four bins to an octave.
    static constexpr std::uint64_t bin_of(Nanoseconds life) {
        if (life < 4) return 0;
        const auto shift = static_cast<unsigned>(std::bit_width(life)) - 3;
        return std::uint64_t{shift} * 4 + (life >> shift & 3);
    }
    static constexpr Nanoseconds start_of(std::uint64_t bin) { return (4 + bin % 4) << (bin / 4); }

    constexpr void add(Nanoseconds life, double bytes) {
        const std::uint64_t bin = bin_of(life);
        for (; bin >= first_bin + kBins; ++first_bin) {
            bytes_below += bytes_in[first_bin % kBins];
            bytes_in[first_bin % kBins] = 0;
        }
        (bin < first_bin ? bytes_below : bytes_in[bin % kBins]) += bytes;
    }

    /// The bytes that died within `limit`, which is at least a sixteenth of the longest life.
    /// The bin that holds the limit counts in proportion.
    constexpr double bytes_dead_within(Nanoseconds limit) const {
        double bytes = bytes_below;
        for (std::uint64_t bin = first_bin; bin < first_bin + kBins && start_of(bin) < limit; ++bin) {
            const double share =
                static_cast<double>(limit - start_of(bin)) / static_cast<double>(start_of(bin + 1) - start_of(bin));
            bytes += bytes_in[bin % kBins] * (share < 1 ? share : 1);
        }
        return bytes;
    }

    std::uint64_t first_bin = 0;           ///< at most 230, in a sound file
    double bytes_below = 0;                ///< of lives before the first bin
    std::array<double, kBins> bytes_in{};  ///< a ring: bin b is at b % kBins
};

}  // namespace memplace::format
