// Cuts and joins one heap's spans, and keeps the page map and the free lists in step with them. It makes no system
// call on the pages themselves. The caller serialises its use.
//
// Two free neighbours never have the same state, unless they are reserved.
#pragma once

#include <array>

#include "interposer/arena/free_spans.h"

namespace memplace::arena {

class SpanTable {
public:
    explicit SpanTable(PageHeap& heap) : heap_(heap) {}

    /// Call it before each change: it sets aside the records that a few cuts need. False if there is no memory.
    [[nodiscard]] bool reserve();

    /// A span for addresses that are new to the table, in no list yet. The page map has room for its ends.
    Span& add(Range range);
    /// The opposite.
    void drop(Span& span);
    /// The same for a span that the page map has forgotten already.
    void recycle(Span& span);

    /// Takes `part` out of a free span, as a span in no list. The rest stays free.
    Span& cut(Span& free, Range part);
    /// Ends a span that is in no list at `address`, and returns the rest, which is in none either.
    Span& split(Span& span, Address address);
    /// Gives `span` the pages of `following`. Neither is in a list.
    void join(Span& span, Span& following);
    /// Lists a span as free, joined with its neighbours of that state, and returns the whole.
    Span& make_free(Span& span, Span::State state);

    /// Null unless the next page is this heap's, and free.
    Span* free_after(const Span& span) const { return free_at(span.range.end); }
    const FreeSpans& spans(Span::State state) const { return free_[index_of(state)]; }
    Bytes idle_bytes() const { return spans(Span::State::kIdle).bytes() + spans(Span::State::kReserved).bytes(); }

private:
    static std::size_t index_of(Span::State state) {
        return static_cast<std::size_t>(state) - static_cast<std::size_t>(Span::State::kIdle);
    }
    Span* free_at(Address page) const;
    void unlist(Span& span);
    void list(Span& span, Span::State state);

    PageHeap& heap_;
    std::array<FreeSpans, 4> free_;
    List<Span> spare_;
    unsigned spare_count_ = 0;
};

}  // namespace memplace::arena
