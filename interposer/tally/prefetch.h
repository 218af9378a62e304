// A hint to the processor's cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace memplace::tally {

// Of a long range only the start: the processor detects the rest by itself.
inline void prefetch_for_writing(std::span<const double> words) {
    constexpr std::size_t kLine = 64 / sizeof(double);
    constexpr std::size_t kMost = 8 * kLine;
    if (words.empty()) return;
    const std::size_t last = std::min(words.size(), kMost) - 1;
    for (std::size_t i = 0; i < last; i += kLine) __builtin_prefetch(&words[i], 1);
    __builtin_prefetch(&words[last], 1);
    asm volatile("");  // or GCC finds that the function has no effect, and drops the calls
}

}  // namespace memplace::tally
