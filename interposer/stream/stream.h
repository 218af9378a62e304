// Non-temporal copying, which writes to memory past the caches. It does not wait to win the target back from another
// processor's cache, and evicts nothing. Safe anywhere.
#pragma once

#include <algorithm>
#include <cstddef>

#include "policy/base/units.h"

// Each of these defines:
// - copy_words(to, from, size), where `to` and `size` are multiples of 8;
// - publish(), after which other processors see all that this thread has written.
#ifdef __x86_64__
#include "interposer/arch/x86_64/stream/stores.h"
#else
#include "interposer/arch/aarch64/stream/stores.h"
#endif

namespace memplace::stream {

inline constexpr Bytes kLine = 64;

/// Calls `ragged` for what lies before the first whole line of `to` and after the last, and `whole` for the rest.
void by_lines(void* to, const void* from, Bytes size, const auto& ragged, const auto& whole) {
    auto* target = static_cast<std::byte*>(to);
    const auto* source = static_cast<const std::byte*>(from);
    const Bytes begin = std::min<Bytes>(round_up(address_of(to), kLine) - address_of(to), size);
    const Bytes end = begin + round_down(size - begin, kLine);
    ragged(target, source, begin);
    whole(target + begin, source + begin, end - begin);
    ragged(target + end, source + end, size - end);
}

}  // namespace memplace::stream
