// Where replicated objects and their copies lie in a 47-bit address space. Plain data.
//
// A steered load adds its thread's distance to whatever address it is given. For an address among the originals that
// leads to a copy. For every other address at which something can be mapped, it must lead to a fault:
//
//     0        38 TiB                   42 TiB                81 TiB             85 TiB                128 TiB
//     | low    | guard | originals |    reserved              | guard | copies  | high: PIE, libraries, stacks |
//
// Distances are 43 TiB and a little more. So low addresses lead into the reservation, short of the copies, and high
// ones beyond the end of the address space. This holds with `ulimit -s unlimited`, which moves the libraries below
// 22 TiB.
#pragma once

#include <algorithm>
#include <array>

#include "policy/base/units.h"

namespace memplace::steer {

inline constexpr unsigned kMostCopies = 64;

class Layout {
public:
    static constexpr Address kEndOfLow = 38 * kTiB;
    static constexpr Address kStartOfHigh = 85 * kTiB;
    static constexpr Address kEndOfAddresses = 128 * kTiB;

    constexpr Layout() = default;
    constexpr explicit Layout(unsigned copies) : copies_(copies), slot_(round_down(kRoom / (2 * copies - 1), kGiB)) {}

    constexpr unsigned copies() const { return copies_; }
    /// Replicated objects must lie here. It is left unmapped. Its ends are multiples of 1 GiB, as are the distances.
    constexpr Range originals() const { return {kEndOfLow + (copies_ - 1) * slot_, kEndOfLow + copies_ * slot_}; }
    constexpr Address distance(unsigned copy) const { return kLeastDistance + copy * slot_; }
    constexpr bool is_distance(Address base) const {
        return base >= distance(0) && base < distance(copies_) && (base - distance(0)) % slot_ == 0;
    }
    constexpr unsigned copy_at(Address base) const { return static_cast<unsigned>((base - distance(0)) / slot_); }

    /// Must be inaccessible but for `all_copies`, and never have a hole: the kernel might fill it.
    constexpr std::array<Range, 2> reserved() const {
        return {Range{kEndOfLow, originals().begin}, Range{originals().end, kStartOfHigh}};
    }
    constexpr Range all_copies() const {
        return {originals().begin + distance(0), originals().end + distance(copies_ - 1)};
    }

private:
    static constexpr Address kLeastDistance = kEndOfAddresses - kStartOfHigh;
    static constexpr Bytes kRoom = kStartOfHigh - kLeastDistance - kEndOfLow;

    unsigned copies_ = 0;
    Bytes slot_ = 0;
};

}  // namespace memplace::steer
