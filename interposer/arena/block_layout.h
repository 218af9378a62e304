// Where a large block lies in its span. Pure functions.
//
// glibc's blocks start a little into a page and end before its end. That forgives a[-1] and a[n], and it keeps arrays
// of 2^k bytes from lying 2^k apart, where on huge pages they would all compete for the same cache sets.
#pragma once

#include <algorithm>

#include "interposer/arena/glibc.h"
#include "interposer/arena/page_map.h"

namespace memplace::arena {

/// The least room on either side of a block: one cache line.
inline constexpr Bytes kSlack = 64;

struct BlockLayout {
    Bytes size = 0;    ///< of the span
    Bytes offset = 0;  ///< of the block in it
};

/// The size of a span that holds a block at that offset.
constexpr Bytes span_size_for(Bytes size, Bytes offset, Bytes page) {
    if (size < kFirstMmapThreshold && offset < page) return round_up(offset + size + kSlack, page);
    // Untouched pages cost nothing. The very last of the largest blocks is for PageHeap's look at their mapping.
    return round_up(size, page) + (size < kLargestMmapThreshold ? 2 : 3) * page;
}

/// Blocks of consecutive turns start in different cache sets.
constexpr BlockLayout lay_out_block(Bytes size, Bytes alignment, Bytes page, Bytes turn) {
    if (alignment >= PageMap::kPage) return {span_size_for(size, page, page), page};
    const Bytes step = std::max(alignment, kSlack);
    const Bytes span = span_size_for(size, step, page);
    const Bytes starts = std::min(span - size - kSlack, PageMap::kPage - step) / step;
    constexpr Bytes kStride = 79;  // a prime above the number of starts, so that each has its turn
    return {span, step * (1 + static_cast<std::uint32_t>(turn * kStride) % static_cast<std::uint32_t>(starts))};
}

}  // namespace memplace::arena
