// The x86-64 versions of the operations that collectives/shm/cpu.h describes. Include that file, not this one.
#pragma once

#include <emmintrin.h>

#include <cstddef>

namespace memplace::collectives {

inline void relax() {
    _mm_pause();
}

inline void own_line(const void* address) {
    asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
}

inline void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < bytes; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
    }
    _mm_sfence();
}

}  // namespace memplace::collectives
