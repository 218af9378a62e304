// What programs have come to count on in glibc's malloc, and what this one has asked of it. Safe anywhere.
#pragma once

#include <algorithm>
#include <atomic>

#include "policy/base/units.h"

// The C library keeps the program break here. sbrk would tell it too, but MPI's hooks stand before that.
extern "C" void* __curbrk;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace memplace::arena {

/// glibc gives a block from its mmap threshold on a mapping of its own, and unmaps that when the block is freed. Such a
/// block reads as zeroes, its untouched pages cost nothing, first touch places them, and what mprotect or madvise did
/// to them goes with them. The threshold starts here, and rises to the size of each such block that is freed.
inline constexpr Bytes kFirstMmapThreshold = 128 * kKiB;
/// It rises no further than this.
inline constexpr Bytes kLargestMmapThreshold = 32 * kMiB;

struct ProcessSettings {
    /// Whether free addresses are unmapped, and none is taken before it is needed.
    bool are_addresses_scarce() const { return address_limit != kUnlimited || locks_all; }

    std::atomic<Address> first_break{~Address{0}};  ///< the program break at our start
    std::atomic<Bytes> address_limit{kUnlimited};   ///< the lower of RLIMIT_AS and RLIMIT_DATA
    std::atomic<bool> locks_all{false};             ///< by mlockall, so that every mapped page is resident
    std::atomic<bool> never_trims{false};           ///< it has told malloc so
    /// It has told malloc neither to map nor to trim. Some RDMA libraries do that instead of listening for releases.
    std::atomic<bool> keeps_all{false};
};
[[gnu::visibility("hidden")]] inline constinit ProcessSettings process_settings;

/// Where glibc has kept the main thread's small blocks since our start.
inline Range main_heap() {
    const Address end = address_of(__atomic_load_n(&__curbrk, __ATOMIC_RELAXED));
    return {std::min<Address>(process_settings.first_break.load(std::memory_order_relaxed), end), end};
}

}  // namespace memplace::arena
