// Estimates how long a program waits for an object, and how much longer it would in the slow tier. Pure arithmetic,
// which the preload may do in any state.
//
// A count of accesses says little about that: most hit a cache, the prefetcher hides much of a stream's latency, and
// only a read whose address comes from the last one pays in full. Liu et al. measure this with counters, in "Tiered
// Memory Management Beyond Hotness" (OSDI 2025). Here each sampled burst of instructions stands for the same time,
// which is divided among its instructions and its accesses by what each kind typically takes.
#pragma once

#include <cstdint>

namespace memplace::model {

/// How an access that misses the caches follows the last one by the same instruction.
enum class Pattern : std::uint8_t {
    kStreamed,
    kScattered,  ///< far from it, though several can be under way at once
    kDependent,  ///< far from it, and at an address that has had to wait for it
};

/// Typical nanoseconds in DRAM. Only their ratios matter.
inline constexpr double kInstructionTime = 0.15;
constexpr double line_time(Pattern pattern) {
    return pattern == Pattern::kDependent ? 80 : pattern == Pattern::kScattered ? 20 : 5;
}

/// Time spent waiting for one object. The unit is the time that one burst stands for.
struct Stalls {
    constexpr void add(Pattern pattern, bool writes, double time) {
        (pattern == Pattern::kDependent ? dependent : pattern == Pattern::kScattered ? scattered : streamed) += time;
        if (writes) written += time;
    }
    constexpr void add(const Stalls& other, double weight = 1) {
        streamed += weight * other.streamed;
        scattered += weight * other.scattered;
        dependent += weight * other.dependent;
        written += weight * other.written;
    }
    constexpr double total() const { return streamed + scattered + dependent; }

    double streamed = 0;
    double scattered = 0;
    double dependent = 0;
    double written = 0;  ///< the part of those three that was for writes
};

/// What the slow tier would add, if it has twice the latency of the fast one and a write counts as `write_cost` reads.
constexpr double slow_tier_cost(const Stalls& stalls, double write_cost) {
    if (stalls.total() <= 0) return 0;
    const double if_read = 0.5 * stalls.streamed + 0.75 * stalls.scattered + stalls.dependent;
    return if_read * (1 + (write_cost - 1) * stalls.written / stalls.total());
}

}  // namespace memplace::model
