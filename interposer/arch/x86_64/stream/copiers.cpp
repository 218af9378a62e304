#include <immintrin.h>

#include <array>

#include "interposer/stream/copier.h"

namespace memplace::stream {
namespace {

/// One cache line in each instruction set. `to` is aligned.
struct Avx2 {
    [[gnu::target("avx2")]] static __m256i half(const std::byte* line, int which) {
        return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(line) + which);
    }
    [[gnu::target("avx2")]] static void stream(std::byte* to, const std::byte* from) {
        const __m256i low = half(from, 0);
        const __m256i high = half(from, 1);
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to), low);
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to) + 1, high);
    }
    [[gnu::target("avx2")]] static bool differs(const std::byte* to, const std::byte* from) {
        const __m256i bits = (half(to, 0) ^ half(from, 0)) | (half(to, 1) ^ half(from, 1));
        return _mm256_testz_si256(bits, bits) == 0;
    }
};

struct Avx512 {
    [[gnu::target("avx512f")]] static void stream(std::byte* to, const std::byte* from) {
        _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
    }
    [[gnu::target("avx512f")]] static bool differs(const std::byte* to, const std::byte* from) {
        return _mm512_cmpneq_epi64_mask(_mm512_load_si512(to), _mm512_loadu_si512(from)) != 0;
    }
};

constexpr Bytes kPrefetcherPage = 4 * kKiB;
constexpr Bytes kGroup = 8 * kPrefetcherPage;
constexpr Bytes kRun = 2 * kLine;

/// Intel's prefetchers follow one stream in each page, so this takes the pages in turns. It asks for the next group
/// too.
template <typename Line>
void stream_group(std::byte* to, const std::byte* from) {
    for (Bytes first = 0; first < kPrefetcherPage; first += kRun) {
        for (Bytes run = first; run < kGroup; run += kPrefetcherPage) {
            for (Bytes line = run; line < run + kRun; line += kLine) {
                _mm_prefetch(from + kGroup + line, _MM_HINT_T1);
                Line::stream(to + line, from + line);
            }
        }
    }
}

/// An EPYC is slower with prefetching by hand, and a Xeon's write-back is slower in groups.
template <typename Line>
void stream_lines(std::byte* to, const std::byte* from, Bytes size) {
    Bytes done = 0;
    if (__builtin_cpu_is("intel")) {
        for (; size - done >= 2 * kGroup; done += kGroup) stream_group<Line>(to + done, from + done);
    }
    for (; done < size; done += kLine) Line::stream(to + done, from + done);
    _mm_sfence();
}

template <typename Line>
Bytes stream_changed_lines(std::byte* to, const std::byte* from, Bytes size) {
    Bytes written = 0;
    for (Bytes done = 0; done < size; done += kLine) {
        if (!Line::differs(to + done, from + done)) continue;
        Line::stream(to + done, from + done);
        written += kLine;
    }
    _mm_sfence();
    return written;
}

[[gnu::target("avx2"), gnu::flatten]] void copy_avx2(std::byte* to, const std::byte* from, Bytes size) {
    stream_lines<Avx2>(to, from, size);
}
[[gnu::target("avx2"), gnu::flatten]] Bytes write_back_avx2(std::byte* to, const std::byte* from, Bytes size) {
    return stream_changed_lines<Avx2>(to, from, size);
}
[[gnu::target("avx512f"), gnu::flatten]] void copy_avx512(std::byte* to, const std::byte* from, Bytes size) {
    stream_lines<Avx512>(to, from, size);
}
[[gnu::target("avx512f"), gnu::flatten]] Bytes write_back_avx512(std::byte* to, const std::byte* from, Bytes size) {
    return stream_changed_lines<Avx512>(to, from, size);
}

constexpr Copier kAvx2Copier{"avx2", copy_avx2, write_back_avx2};
constexpr Copier kAvx512Copier{"avx512", copy_avx512, write_back_avx512};

}  // namespace

std::span<const Copier* const> usable_copiers() {
    static constexpr std::array kCopiers{&kAvx512Copier, &kAvx2Copier, &kPortableCopier};
    __builtin_cpu_init();  // the caller may be a constructor
    if (!__builtin_cpu_supports("avx2")) return std::span(kCopiers).last(1);
    return std::span(kCopiers).last(__builtin_cpu_supports("avx512f") ? 3 : 2);
}

}  // namespace memplace::stream
