// The x86-64 versions of the operations that stream/words.h describes. Include that file, not this one.
#pragma once

#include <emmintrin.h>

#include <cstring>

#include "policy/base/units.h"

namespace memplace::stream {

inline void copy_words(void* to, const void* from, Bytes size) {
    const auto copy_word = [&](Bytes at) {
        long long word = 0;
        std::memcpy(&word, static_cast<const char*>(from) + at, sizeof word);
        _mm_stream_si64(reinterpret_cast<long long*>(address_of(to) + at), word);
    };
    Bytes at = size == 0 ? 0 : address_of(to) % sizeof(__m128i);
    if (at != 0) copy_word(0);
#pragma GCC unroll 4
    for (; at + sizeof(__m128i) <= size; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(address_of(to) + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(address_of(from) + at)));
    }
    if (at < size) copy_word(at);
}

inline void publish() {
    _mm_sfence();
}

}  // namespace memplace::stream
