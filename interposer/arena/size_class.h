// The sizes to which small blocks are rounded: steps of 16 bytes up to 256, then eight steps to each doubling.
#pragma once

#include <bit>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::arena {

inline constexpr Bytes kLargestSmall = 32 * kKiB;
/// Every block has at least this alignment.
inline constexpr Bytes kQuantum = 16;

/// `size` is from 1 to kLargestSmall. If it is a multiple of a power of two, so is the size of its class.
constexpr unsigned class_of(Bytes size) {
    const auto shift = static_cast<unsigned>(std::bit_width((size - 1) | 255)) - 4;
    return (shift - 4) * 8 + static_cast<unsigned>((size - 1) >> shift);
}

constexpr Bytes size_of(unsigned size_class) {
    return size_class < 8 ? (size_class + 1) * kQuantum : Bytes{(size_class % 8 + 9UL) << (size_class / 8 + 3)};
}

inline constexpr unsigned kSizeClasses = class_of(kLargestSmall) + 1;

}  // namespace memplace::arena
