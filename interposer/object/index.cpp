#include "interposer/object/index.h"

#include <algorithm>
#include <bit>

#include "policy/base/hash.h"

namespace memplace::object {

Index* Index::of_process() {
    static constinit Index* index = nullptr;
    if (index == nullptr) index = metadata::create<Index>();
    return index == nullptr || index->buckets_.empty() ? nullptr : index;
}

/// Neighbouring cells have neighbouring buckets, so that a heap touches few pages of the table.
std::size_t Index::bucket_of(unsigned grid, Address cell) {
    return (slot_of(cell / 512 * 64 + grid, kBucketBits) + cell) % (std::size_t{1} << kBucketBits);
}

std::size_t Index::choose_bucket(const Object& object) {
    const unsigned grid =
        std::max(static_cast<unsigned>(std::bit_width<std::uint64_t>(object.range.size()) + 1) / 2 * 2, 8U);
    std::atomic<std::uint64_t>& grids = grids_[static_cast<std::size_t>(object.level)];
    if ((grids >> grid & 1) == 0) grids |= std::uint64_t{1} << grid;
    return bucket_of(grid, object.range.begin >> grid);
}

// For these two, the caller holds the lock of the bucket's shard.

void Index::link(Entry& entry, std::size_t bucket) {
    entry.bucket = bucket;
    entry.next.store(buckets_[bucket], std::memory_order_relaxed);
    buckets_[bucket].store(&entry, std::memory_order_release);
}

void Index::unlink(Entry& entry) {
    std::atomic<Entry*>* before = &buckets_[entry.bucket];
    while (*before != &entry) before = &before->load()->next;
    before->store(entry.next, std::memory_order_release);
    ++shards_[entry.bucket % shards_.size()].removals;
    std::atomic_thread_fence(std::memory_order_release);
}

Index::Slot* Index::take_slot() {
    const Lock lock(slots_mutex_);
    if (spare_slots_ != nullptr) return std::exchange(spare_slots_, spare_slots_->next_spare);
    auto* slot = metadata::create<Slot>();
    if (slot != nullptr) slots_.add(*slot);
    return slot;
}

Object* Index::insert(const Object& object) {
    const std::size_t bucket = choose_bucket(object);
    Shard& shard = shards_[bucket % shards_.size()];
    const Lock lock(shard.mutex);
    Entry* entry = shard.entries.take();
    if (entry == nullptr) return nullptr;
    static_cast<Object&>(*entry) = object;
    entry->entry = entry;
    entry->slot = object.source != Source::kHeap && object.level == Level::kPages ? take_slot() : nullptr;
    if (entry->slot != nullptr) entry->slot->object = entry;
    link(*entry, bucket);
    return entry;
}

void Index::remove(Object& object) {
    auto& entry = static_cast<Entry&>(object);
    if (entry.slot != nullptr) {
        const Lock lock(slots_mutex_);
        entry.slot->object = nullptr;
        entry.slot->next_spare = std::exchange(spare_slots_, entry.slot);
    }
    Shard& shard = shards_[entry.bucket % shards_.size()];
    const Lock lock(shard.mutex);
    unlink(entry);
    shard.entries.give(entry);
}

void Index::resize(Object& object, Address end) {
    auto& entry = static_cast<Entry&>(object);
    if (std::exchange(entry.range.end, end) >= end) return;  // cells that are too large do no harm
    {
        const Lock lock(shards_[entry.bucket % shards_.size()].mutex);
        unlink(entry);
    }
    const std::size_t bucket = choose_bucket(entry);
    const Lock lock(shards_[bucket % shards_.size()].mutex);
    link(entry, bucket);
}

Object* Index::split(Object& object, Address at) {
    Object rest = object;
    rest.range.begin = at;
    Object* second = insert(rest);
    if (second == nullptr) return nullptr;
    ++splits_;  // a search that came too early for the second part, and too late for the whole, starts again
    std::atomic_thread_fence(std::memory_order_release);
    resize(object, at);
    return second;
}

void Index::search(std::size_t bucket, Level level, Range range, Callback<const Object&> each) const {
    if (buckets_[bucket] == nullptr) return;
    const std::atomic<std::uint64_t>& removals = shards_[bucket % shards_.size()].removals;
    std::uint64_t seen = removals;
    for (const Entry* entry = buckets_[bucket]; entry != nullptr;) {
        const Object object = static_cast<const Object&>(*entry);
        entry = entry->next;
        std::atomic_thread_fence(std::memory_order_acquire);
        if (const std::uint64_t now = removals; std::exchange(seen, now) != now) {
            entry = buckets_[bucket];  // what was just read may have been reused for another chain
        } else if (object.level == level && object.range.begin < range.end && range.begin < object.range.end) {
            each(object);
        }
    }
}

void Index::for_each(Level level, Range range, Callback<const Object&> each) const {
    // A large object covers many cells of the finer grids, in which no other can start.
    while (const std::optional<Object> first = range.empty() ? std::nullopt : find(level, range.begin)) {
        each(*first);
        range.begin = std::min(first->range.end, range.end);
    }
    search_cells(level, range, each);
}

void Index::search_cells(Level level, Range range, Callback<const Object&> each) const {
    for (bool is_done = range.empty(); !is_done;) {
        const std::uint64_t splits = splits_;
        for (std::uint64_t grids = grids_[static_cast<std::size_t>(level)]; grids != 0; grids &= grids - 1) {
            const auto grid = static_cast<unsigned>(std::countr_zero(grids));
            for (Address cell = std::max<Address>(range.begin >> grid, 1) - 1; cell <= (range.end - 1) >> grid; ++cell)
                search(bucket_of(grid, cell), level, range, each);
        }
        is_done = splits == splits_;
    }
}

void Index::for_each_beyond_heap(Callback<const Object&> each) const {
    for (const Slot& slot : slots_) {
        const Object* entry = slot.object;
        if (entry == nullptr) continue;
        const Object object = *entry;
        std::atomic_thread_fence(std::memory_order_acquire);
        if (slot.object == entry && !object.range.empty()) each(object);
    }
}

std::optional<Object> Index::find(Level level, Address address) const {
    std::optional<Object> found;
    search_cells(level, {address, address + 1}, [&](const Object& object) { found = object; });
    return found;
}

}  // namespace memplace::object
