// What the loops over scores ask of the processor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

// Each of these defines:
// - MEMPLACE_WIDE_VECTORS, which marks a function that is also compiled for wider vectors, chosen when it is loaded;
// - copy_past_cache(to, from), which does not wait to win the destination back from another processor's cache;
// - publish_copies(), after which other processors see all that this thread has written.
#ifdef __x86_64__
#include "interposer/arch/x86_64/tally/cpu.h"
#else
#include "interposer/arch/aarch64/tally/cpu.h"
#endif

namespace memplace::tally {

enum class Intent { kRead, kWrite };

// Of a long range only the start: the processor detects the rest by itself.
template <Intent kIntent>
void prefetch(std::span<const double> words) {
    constexpr std::size_t kLine = 64 / sizeof(double);
    constexpr std::size_t kMost = 8 * kLine;
    if (words.empty()) return;
    const std::size_t last = std::min(words.size(), kMost) - 1;
    for (std::size_t i = 0; i < last; i += kLine) __builtin_prefetch(&words[i], kIntent == Intent::kWrite);
    __builtin_prefetch(&words[last], kIntent == Intent::kWrite);
    asm volatile("");  // or GCC finds that the function has no effect, and drops the calls
}

}  // namespace memplace::tally
