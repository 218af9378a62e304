// Divides the time that a burst stands for among its accesses, by the model in policy/model/stalls.h. Safe in a signal
// handler. The caller serialises its use, and zeroed memory is a new one.
#pragma once

#include <array>
#include <span>

#include "interposer/observe/sample/sampling.h"
#include "policy/model/stalls.h"

namespace memplace::sample {

/// An object of no more than this is taken to stay in the caches.
inline constexpr Bytes kAlwaysCached = 128 * kKiB;

/// What one access is thought to have cost.
struct Stall {
    bool is_cached = false;    ///< the caller may know that beforehand, from the size of the object
    bool is_new_line = false;  ///< no earlier access of the burst was in its cache line
    bool writes = false;       ///< it or a later access writes to that line
    model::Pattern pattern = model::Pattern::kStreamed;
    double time = 0;  ///< its share of the burst, from 0 to 1
};

class StallEstimator {
public:
    /// `stalls` has one element for each of the burst's first accesses, with only `is_cached` set.
    void estimate(const Burst& burst, std::span<Stall> stalls);

private:
    /// Bursts are milliseconds apart, so a line that two of them show is in use all the time.
    bool was_seen_lately(Address line);

    static constexpr unsigned kLineBits = 12;
    std::array<Address, 1U << kLineBits> lines_;
};

}  // namespace memplace::sample
