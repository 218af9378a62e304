// What the loops over scores ask of the processor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

// Marks a function that is also compiled for wider vectors, chosen when it is loaded.
#ifdef __x86_64__
#define MEMPLACE_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define MEMPLACE_WIDE_VECTORS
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
