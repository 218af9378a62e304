#include "interposer/features/migrate/blocks.h"

#include <algorithm>

namespace memplace::migrate {
namespace {

using arena::PageMap;

/// A span's record is never given back, so it may be read while its heap changes it.
Range range_if_live(const arena::Span* span, Address address) {
    const Range range = span != nullptr && span->in_use() ? span->range : Range{};
    return range.contains(address) ? range : Range{};
}

}  // namespace

bool ArenaBlocks::holds(Address address) const {
    return PageMap::may_hold(address) &&
           std::ranges::any_of(arenas_, [&](const arena::Arena* arena) { return arena->holds(address); });
}

Range ArenaBlocks::around(Address address) {
    for (const arena::Span* span : recent_) {
        if (const Range range = range_if_live(span, address); !range.empty()) return range;
    }
    // A live block has an entry at its first page, and is no larger than all of them together.
    Bytes in_use = 0;
    for (const arena::Arena* arena : arenas_) in_use += arena->bytes_in_use();
    for (Bytes back = 0; back <= std::min(in_use, address); back += PageMap::kPage) {
        if (const arena::Span* span = PageMap::at(address - back)) {
            recent_[found_++ % recent_.size()] = span;
            return range_if_live(span, address);
        }
    }
    return {};
}

}  // namespace memplace::migrate
