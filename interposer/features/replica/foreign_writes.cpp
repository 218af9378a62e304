#include "interposer/features/replica/foreign_writes.h"

#include <pthread.h>

#include "interposer/arena/page_map.h"
#include "interposer/features/replica/replicas.h"
#include "interposer/os/memory.h"

namespace memplace::replica {
namespace {

using arena::PageMap;
using Hold = ForeignWrites::Hold;

constexpr std::size_t kMostHolds = 16;
constexpr std::size_t kMostThreads = 4096;

struct ThreadHolds {
    std::atomic<bool> is_taken;
    std::array<Hold, kMostHolds> holds;
};
constinit std::span<ThreadHolds> all_holds;
constinit pthread_key_t holds_of_thread{};

/// A thread takes a record when it first holds memory. Null if none is left.
Hold* own_holds() {
    if (all_holds.empty()) return nullptr;
    if (void* own = pthread_getspecific(holds_of_thread)) return static_cast<ThreadHolds*>(own)->holds.data();
    for (ThreadHolds& record : all_holds) {
        if (!record.is_taken.exchange(true))
            return pthread_setspecific(holds_of_thread, &record) == 0 ? record.holds.data() : nullptr;
    }
    return nullptr;
}

Range range_of(Address buffer, Bytes size) {
    return {buffer, buffer + std::min(size, ~buffer)};
}

/// Those of `owner`, or all if that is null.
void release(Hold* holds, const ForeignWrites* owner) {
    for (Hold& hold : std::span(holds, kMostHolds)) {
        if (hold.owner == nullptr || (owner != nullptr && hold.owner != owner)) continue;
        Replicas::instance()->protection().release(std::exchange(hold.range, {}));
        hold.owner = nullptr;
    }
}

}  // namespace

void ForeignWrites::prepare() {
    const auto on_thread_end = [](void* own) {
        release(static_cast<ThreadHolds*>(own)->holds.data(), nullptr);
        static_cast<ThreadHolds*>(own)->is_taken = false;
    };
    if (pthread_key_create(&holds_of_thread, on_thread_end) == 0)
        all_holds = os::create_array<ThreadHolds>(kMostThreads);
}

ForeignWrites::ForeignWrites()
    : protection_(Replicas::instance() == nullptr ? nullptr : &Replicas::instance()->protection()) {}

ForeignWrites::~ForeignWrites() {
    if (last_ != nullptr) release(holds_, this);
}

void ForeignWrites::hold(Address buffer, Bytes size) {
    if (size == 0 || !concerns(buffer)) return;
    const Range range = range_of(buffer, size);
    if (last_ == nullptr) {
        holds_ = own_holds();
        if (holds_ == nullptr) return pin(buffer, size);
        release(holds_, this);  // those of a call that never returned
    } else if (const Address held_to = round_up(last_->range.end, kChunk);
               range.begin >= round_down(last_->range.begin, kChunk) && range.begin <= held_to &&
               !last_->range.empty()) {
        // The pieces of a scattered read mostly follow each other.
        if (range.end > held_to) last_->range.end = protection_->hold({held_to, range.end}).end;
        return;
    }
    for (Hold& hold : std::span(holds_, kMostHolds)) {
        if (const ForeignWrites* none = nullptr; !hold.owner.compare_exchange_strong(none, this)) continue;
        hold.range = protection_->hold(range);
        last_ = &hold;
        return;
    }
    pin(buffer, size);
}

void ForeignWrites::hold_rest_of_block(Address inside) {
    if (const Range block = block_around(inside); !block.empty()) hold(inside, block.end - inside);
}

void ForeignWrites::hold_for_discarding(Address buffer, Bytes size) {
    hold(buffer, size);
    if (concerns(buffer) && buffer % os::page_size() == 0) protection_->detach_from_files(range_of(buffer, size));
}

void ForeignWrites::pin(Address buffer, Bytes size) const {
    if (protection_ == nullptr) return;
    const Range range = range_of(buffer, size);
    // Whole blocks, so that a pinned page shows that all of its block is.
    for (const ReplicatedRule* replicated : Replicas::instance()->replicated_rules()) {
        const Address begin = std::max(range.begin, replicated->lane.begin);
        const Address end = std::min(range.end, replicated->top.load());
        if (begin >= end) continue;
        pin_block(begin);
        for (Address page = round_up(begin + 1, PageMap::kPage); page < end; page += PageMap::kPage) {
            const arena::Span* span = PageMap::at(page);
            if (span == nullptr || !span->range.contains(page)) continue;
            if (span->in_use()) pin_block(page);
            page = std::max(page, span->range.end - PageMap::kPage);
        }
    }
}

void ForeignWrites::pin_block(Address inside) const {
    if (concerns(inside) && !protection_->is_pinned(inside)) protection_->pin(block_around(inside));
}

Range ForeignWrites::block_around(Address inside) const {
    const Chunk* chunk = nullptr;
    for (Address page = round_down(inside, PageMap::kPage);
         concerns(page) && (chunk = protection_->find(page)) != nullptr && chunk->used != 0; page -= PageMap::kPage) {
        const arena::Span* span = PageMap::at(page);
        if (span == nullptr) continue;
        if (!span->in_use() || !span->range.contains(inside)) return {};
        // Without the page of slack before the block, which may lie in its neighbour's last chunk.
        return {std::max(span->range.begin, round_down(std::min(span->block, inside), PageMap::kPage)),
                span->range.end};
    }
    return {};
}

}  // namespace memplace::replica
