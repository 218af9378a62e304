#include "interposer/arena/span_table.h"

#include "interposer/arena/page_map.h"
#include "interposer/support/metadata.h"

namespace memplace::arena {

bool SpanTable::reserve() {
    constexpr unsigned kEnough = 8;
    for (; spare_count_ < kEnough; ++spare_count_) {
        Span* span = metadata::create<Span>();
        if (span == nullptr) return false;
        span->heap = &heap_;
        spare_.push(*span);
    }
    return true;
}

Span& SpanTable::add(Range range) {
    Span& span = *spare_.front();
    spare_.erase(span);
    --spare_count_;
    span.range = range;
    PageMap::set_ends(range, &span);
    return span;
}

void SpanTable::drop(Span& span) {
    PageMap::set_ends(span.range, nullptr);
    recycle(span);
}

void SpanTable::recycle(Span& span) {
    span.state = Span::State::kLeaving;
    spare_.push(span);
    ++spare_count_;
}

Span& SpanTable::cut(Span& free, Range part) {
    const Span::State state = free.state;
    unlist(free);
    Span* span = &free;
    if (part.begin != free.range.begin) {
        span = &split(free, part.begin);
        list(free, state);
    }
    if (part.end != span->range.end) list(split(*span, part.end), state);
    return *span;
}

Span& SpanTable::split(Span& span, Address address) {
    Span& rest = add({address, span.range.end});
    span.range.end = address;
    PageMap::set_ends(span.range, &span);
    return rest;
}

void SpanTable::join(Span& span, Span& following) {
    drop(following);
    if (span.range.size() > PageMap::kPage) PageMap::set(span.range.end - PageMap::kPage, nullptr);
    span.range.end = following.range.end;
    PageMap::set_ends(span.range, &span);
}

Span& SpanTable::make_free(Span& span, Span::State state) {
    if (state == Span::State::kReserved) {
        list(span, state);
        return span;
    }
    if (Span* after = free_after(span); after != nullptr && after->state == state) {
        unlist(*after);
        join(span, *after);
    }
    Span* before = free_at(span.range.begin - PageMap::kPage);
    const bool joins = before != nullptr && before->state == state;
    if (joins) {
        unlist(*before);
        join(*before, span);
    }
    Span& whole = joins ? *before : span;
    list(whole, state);
    return whole;
}

Span* SpanTable::free_at(Address page) const {
    Span* span = PageMap::at(page);
    return span != nullptr && span->heap == &heap_ && span->is_free() ? span : nullptr;
}

void SpanTable::unlist(Span& span) {
    free_[index_of(span.state)].erase(span);
    span.state = Span::State::kLeaving;
}

void SpanTable::list(Span& span, Span::State state) {
    span.state = state;
    free_[index_of(state)].insert(span);
}

}  // namespace memplace::arena
