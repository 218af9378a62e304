#include "interposer/features/profile/object_index.h"

#include <algorithm>
#include <bit>

#include "policy/base/hash.h"

namespace memplace::record {
namespace {

unsigned grid_of(const Range& block) {
    return std::max(static_cast<unsigned>(round_up(static_cast<Bytes>(std::bit_width(block.size())), 2)), 8U);
}

}  // namespace

std::size_t ObjectIndex::bucket_of(unsigned grid, Address cell) {
    return slot_of(cell * 64 + grid, kBucketBits);
}

std::size_t ObjectIndex::bucket_of(const Range& block) {
    return bucket_of(grid_of(block), block.begin >> grid_of(block));
}

Object* ObjectIndex::insert(const Object& object) {
    const std::uint64_t grid = std::uint64_t{1} << grid_of(object.range);
    if ((grids_.load(std::memory_order_relaxed) & grid) == 0) grids_ |= grid;
    const std::size_t bucket = bucket_of(object.range);
    Shard& shard = shards_[bucket % shards_.size()];
    const os::Lock lock(shard.mutex);
    Object* record = shard.records.take();
    if (record == nullptr) return nullptr;
    *record = object;
    record->next = buckets_[bucket].load(std::memory_order_relaxed);
    buckets_[bucket].store(record, std::memory_order_release);
    return record;
}

void ObjectIndex::remove(Object& object) {
    const std::size_t bucket = bucket_of(object.range);
    Shard& shard = shards_[bucket % shards_.size()];
    const os::Lock lock(shard.mutex);
    Object* before = buckets_[bucket].load(std::memory_order_relaxed);
    if (before == &object) {
        buckets_[bucket].store(object.next, std::memory_order_release);
    } else {
        while (before->next != &object) before = before->next;
        before->next = object.next;
    }
    object.range.end = 0;
    shard.records.give(object);
}

std::optional<Object> ObjectIndex::find(Address address) const {
    constexpr unsigned kMostHops = 1024;  // a record that is reused meanwhile may lead anywhere, in a circle too
    for (std::uint64_t grids = grids_.load(std::memory_order_relaxed); grids != 0; grids &= grids - 1) {
        const auto grid = static_cast<unsigned>(std::countr_zero(grids));
        for (const Address cell : {address >> grid, (address >> grid) - 1}) {
            const Object* record = buckets_[bucket_of(grid, cell)].load(std::memory_order_acquire);
            for (unsigned hops = 0; record != nullptr && hops < kMostHops; record = record->next, ++hops) {
                if (record->range.contains(address)) return *record;
            }
        }
    }
    return std::nullopt;
}

}  // namespace memplace::record
