#include "interposer/record/block_table.h"

namespace memplace::record {

bool BlockTable::insert(const Block& block) {
    const std::size_t bucket = bucket_of(block.address);
    Shard& shard = shard_of(bucket);
    const os::Lock lock(shard.mutex);
    Block* record = shard.records.take();
    if (record == nullptr) return false;
    *record = block;
    record->next = buckets_[bucket].load(std::memory_order_relaxed);
    buckets_[bucket].store(record, std::memory_order_relaxed);
    return true;
}

std::optional<Block> BlockTable::take(Address address) {
    const std::size_t bucket = bucket_of(address);
    Shard& shard = shard_of(bucket);
    const os::Lock lock(shard.mutex);
    Block* previous = nullptr;
    for (Block* record = buckets_[bucket].load(std::memory_order_relaxed); record != nullptr; record = record->next) {
        if (record->address != address) {
            previous = record;
            continue;
        }
        if (previous == nullptr) {
            buckets_[bucket].store(record->next, std::memory_order_relaxed);
        } else {
            previous->next = record->next;
        }
        const Block block = *record;
        shard.records.give(*record);
        return block;
    }
    return std::nullopt;
}

void BlockTable::for_each(os::Callback<const Block&> each) const {
    constexpr unsigned kLongestChain = 1U << 16;
    for (const std::atomic<Block*>& bucket : buckets_) {
        const Block* record = bucket.load(std::memory_order_acquire);
        for (unsigned hops = 0; record != nullptr && hops < kLongestChain; record = record->next, ++hops) each(*record);
    }
}

}  // namespace memplace::record
