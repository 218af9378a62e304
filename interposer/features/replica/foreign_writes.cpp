#include "interposer/features/replica/foreign_writes.h"

#include <pthread.h>

#include "interposer/features/replica/replicas.h"
#include "interposer/object/index.h"
#include "interposer/os/memory.h"

namespace memplace::replica {
namespace {

using object::Level;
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
    return {buffer, buffer + std::min<Bytes>(size, ~buffer)};
}

/// Without the page of slack before the block, which may lie in its neighbour's last chunk, unless `inside` lies there.
Range pages_of(const object::Object& object, Address inside) {
    return {std::max(object.range.begin, round_down(std::min(object.block, inside), kSmallPage)), object.range.end};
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
        all_holds = metadata::create_array<ThreadHolds>(kMostThreads);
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
    if (!concerns(inside)) return;
    if (const auto object = object::Index::of_process()->find(Level::kPages, inside))
        hold(inside, object->range.end - inside);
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
        const Range part{std::max(range.begin, replicated->lane.begin), std::min(range.end, replicated->top.load())};
        object::Index::of_process()->for_each(Level::kPages, part, [&](const object::Object& object) {
            const Address inside = std::max(part.begin, object.range.begin);
            if (!protection_->is_pinned(inside)) protection_->pin(pages_of(object, inside));
        });
    }
}

void ForeignWrites::pin_block(Address inside) const {
    if (concerns(inside) && !protection_->is_pinned(inside)) pin(inside, 1);
}

}  // namespace memplace::replica
