#include "interposer/replica/foreign_writes.h"

#include "interposer/arena/page_map.h"
#include "interposer/replica/replicas.h"

namespace memplace::replica {
namespace {

Range range_of(Address buffer, Bytes size) {
    return {buffer, buffer + std::min(size, ~buffer)};
}

}  // namespace

ForeignWrites::ForeignWrites()
    : protection_(Replicas::instance() == nullptr ? nullptr : &Replicas::instance()->protection()) {}

ForeignWrites::~ForeignWrites() {
    for (const Range range : std::span(held_).first(count_)) protection_->release(range);
}

void ForeignWrites::hold(Address buffer, Bytes size) {
    if (protection_ == nullptr || size == 0 || !protection_->range().contains(buffer)) return;
    Range range = range_of(buffer, size);
    // The pieces of a scattered read mostly follow each other.
    if (Range* last = count_ == 0 ? nullptr : &held_[count_ - 1]) {
        const Address held_to = round_up(last->end, kChunk);
        if (range.begin >= round_down(last->begin, kChunk) && range.begin <= held_to) {
            if (range.end > held_to) last->end = protection_->hold({held_to, range.end}).end;
            return;
        }
    }
    if (count_ == held_.size()) return pin(buffer, size);
    range = protection_->hold(range);
    if (!range.empty()) held_[count_++] = range;
}

void ForeignWrites::pin(Address buffer, Bytes size) const {
    // Whole blocks, so that a pinned page shows that all of its block is.
    if (protection_ == nullptr || !protection_->range().contains(buffer) || size == 0) return;
    pin_block(buffer);
    pin_block(range_of(buffer, size).end - 1);
    protection_->pin(range_of(buffer, size));
}

void ForeignWrites::pin_block(Address inside) const {
    if (protection_ == nullptr || protection_->find(inside) == nullptr || protection_->is_pinned(inside)) return;
    using arena::PageMap;
    const Chunk* chunk = nullptr;
    for (Address page = round_down(inside, PageMap::kPage);
         (chunk = protection_->find(page)) != nullptr && chunk->used != 0; page -= PageMap::kPage) {
        const arena::Span* span = PageMap::at(page);
        if (span == nullptr) continue;
        if (span->in_use() && span->range.contains(inside)) protection_->pin(span->range);
        return;
    }
}

}  // namespace memplace::replica
