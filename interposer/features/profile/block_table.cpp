#include "interposer/features/profile/block_table.h"

#include <utility>

namespace memplace::record {

bool BlockTable::insert(const Block& block) {
    const std::size_t bucket = bucket_of(block.address);
    Shard& shard = shard_of(bucket);
    const Lock lock(shard.mutex);
    Block* record = shard.records.take();
    if (record == nullptr) return false;
    *record = block;
    const Bucket before = buckets_[bucket].load(std::memory_order_relaxed);
    record->next = first_of(before);
    buckets_[bucket].store(address_of(record) | (before & kMarks) | mark_of(block.address), std::memory_order_release);
    return true;
}

std::optional<Block> BlockTable::take(Address address) {
    const std::size_t bucket = bucket_of(address);
    Shard& shard = shard_of(bucket);
    const Lock lock(shard.mutex);
    Block* first = first_of(buckets_[bucket].load(std::memory_order_relaxed));
    Block** link = &first;
    while (*link != nullptr && (*link)->address != address) link = &(*link)->next;
    if (*link == nullptr) return std::nullopt;
    Block* const record = std::exchange(*link, (*link)->next);

    Bucket after = address_of(first);
    for (const Block* other = first; other != nullptr; other = other->next) after |= mark_of(other->address);
    buckets_[bucket].store(after, std::memory_order_relaxed);
    const Block block = *record;
    shard.records.give(*record);
    return block;
}

void BlockTable::for_each(Callback<const Block&> each) const {
    constexpr unsigned kLongestChain = 1U << 16;
    for (const std::atomic<Bucket>& bucket : buckets_) {
        const Block* record = first_of(bucket.load(std::memory_order_acquire));
        for (unsigned hops = 0; record != nullptr && hops < kLongestChain; record = record->next, ++hops) each(*record);
    }
}

}  // namespace memplace::record
