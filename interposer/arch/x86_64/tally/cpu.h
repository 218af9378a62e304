// The x86-64 part of api/tally/cpu.h. Include that file, not this one.
#pragma once

#include <emmintrin.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#define MEMPLACE_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]

namespace memplace::tally {

inline void copy_past_cache(double* to, std::span<const double> from) {
    const auto copy_one = [&](std::size_t i) {
        _mm_stream_si64(reinterpret_cast<long long*>(to + i), std::bit_cast<long long>(from[i]));
    };
    std::size_t i = 0;
    if (!from.empty() && reinterpret_cast<std::uintptr_t>(to) % sizeof(__m128d) != 0) copy_one(i++);
    for (; i + 2 <= from.size(); i += 2) _mm_stream_pd(to + i, _mm_loadu_pd(&from[i]));
    if (i < from.size()) copy_one(i);
}

inline void publish_copies() {
    _mm_sfence();
}

}  // namespace memplace::tally
