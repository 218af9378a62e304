// The units of migration. Pages move in *frames*: ranges of a fixed size and alignment. A thread's progress is tracked
// in *stretches*: runs of frames that take it long enough for the sampling timer to see each one, and that are small
// beside its share of the migration space.
#pragma once

#include <algorithm>
#include <bit>

#include "policy/base/units.h"

namespace memplace::migrate {

struct Geometry {
    /// `page` is the size in which the kernel moves the rules' memory.
    static constexpr Geometry of(Bytes space, Bytes page) {
        const Bytes frame = std::clamp(bit_floor(space / 256), page, std::max(page, 8 * kMiB));
        return {round_down(space, frame), frame};
    }

    constexpr std::size_t frames() const { return space / frame; }

    /// The stretch around an address in `block`, for threads that each have `share` of the space.
    constexpr Range stretch(Address address, Range block, Bytes share) const {
        const Bytes piece = std::max(frame, bit_floor(share / 16));
        const Range whole{round_down(block.begin, frame), round_up(block.end, frame)};
        if (block.size() < piece / 2 || (whole.begin != block.begin && block.size() < 4 * frame)) {
            const Bytes cell = std::max(frame, piece / 2);  // such blocks travel with their neighbours
            return {round_down(address, cell), round_down(address, cell) + cell};
        }
        // Counted from the block's start, so that they stay the same when it grows. The last takes up a short rest.
        const Bytes last = std::max<Bytes>((whole.size() + (piece - 1) / 2) / piece, 1) - 1;
        const Bytes index = std::min<Bytes>((address - whole.begin) / piece, last);
        const Address begin = whole.begin + index * piece;
        return {begin, index == last ? whole.end : begin + piece};
    }

    Bytes space = 0;
    Bytes frame = 0;
};

}  // namespace memplace::migrate
