// The microbenchmarks of Panigrahi et al.: what it costs to read cache lines that another core has just written.
#pragma once

#include <cstddef>
#include <span>

namespace memplace::collectives {

/// Whose data thread i of n reads.
enum class Readers {
    kAllOfFirst,   ///< all read thread 0's
    kNext,         ///< i + 1
    kNextButOne,   ///< i + 2
    kWithinFours,  ///< i + 2 within its group of four
};

/// Pins a thread to each of `cpus`, of which there are two or more. All write, meet, and then read at once.
/// Returns the nanoseconds that a read of `bytes` takes: each reader's median, averaged.
double time_reads(std::span<const unsigned> cpus, Readers readers, std::size_t bytes);

}  // namespace memplace::collectives
