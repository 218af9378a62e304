// The AArch64 part of api/tally/cpu.h. Include that file, not this one.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>

#define MEMPLACE_WIDE_VECTORS

namespace memplace::tally {

inline void copy_past_cache(double* to, std::span<const double> from) {
    std::ranges::copy(from, to);
}

inline void publish_copies() {
    std::atomic_thread_fence(std::memory_order_release);
}

}  // namespace memplace::tally
