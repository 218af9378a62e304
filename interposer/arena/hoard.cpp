#include "interposer/arena/hoard.h"

namespace memplace::arena {

Hoard::Taken Hoard::take(Bytes size) {
    const unsigned size_class = class_of(size);
    void* block = nullptr;
    if (heap_.slabs.take(size_class, {&block, 1}) == 0) return {};
    cover(PageMap::at(address_of(block))->range);
    const Bytes held = in_blocks_ += size_of(size_class);
    if (held <= peak_.load()) return {block};
    peak_ = held;
    return {block, true};
}

/// The object stays within the heap's first lane, where no other object can come between its slabs.
void Hoard::cover(Range slab) {
    Address none = 0;
    if (begin_ == 0 && heap_.is_in_lane(slab.begin) && begin_.compare_exchange_strong(none, slab.begin))
        end_ = slab.end;
    for (Address end = end_; end < slab.end && slab.begin <= end + heap_.backing().granule();) {
        if (!heap_.is_in_lane(slab.begin) || end_.compare_exchange_weak(end, slab.end)) return;
    }
}

void Hoard::give_back(void* block, unsigned size_class) {
    in_blocks_ -= size_of(size_class);
    heap_.slabs.give_back(size_class, {&block, 1});
}

std::optional<object::Object> Hoard::object_at(Address address) {
    const Span* span = PageMap::at(address);
    const Hoard* hoard = span == nullptr ? nullptr : Heap::of(*span).hoard;
    if (hoard == nullptr) return std::nullopt;
    const Range range{hoard->begin_, hoard->end_};
    if (!range.contains(address)) return std::nullopt;
    const Backing& backing = hoard->heap_.backing();
    return object::Object{.range = range, .site = &hoard->site_, .rule = backing.rule(), .place = &backing.placement()};
}

}  // namespace memplace::arena
