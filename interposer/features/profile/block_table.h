// The live blocks that are being watched, by address. Any thread may call it. Asking about a block that is not
// watched, as nearly every `free` does, seldom takes a lock.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "interposer/base/callback.h"
#include "interposer/object/index.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"

namespace memplace::record {

struct History;
struct InspectedBlock;

struct Block {
    Address address = 0;
    Bytes size = 0;
    Nanoseconds born = 0;
    History* history = nullptr;
    float weight = 0;      ///< how many blocks it stands for in the profile; 0 if it is not in it
    bool teaches = false;  ///< its site's lifetime is learned from it
    bool is_heap = true;
    object::Object* object = nullptr;  ///< null unless accesses are sampled
    InspectedBlock* inspected = nullptr;
    Block* next = nullptr;
};

class BlockTable {
public:
    /// Only the buckets that are used take memory.
    explicit BlockTable(unsigned bucket_bits)
        : buckets_(metadata::create_array<std::atomic<Bucket>>(std::size_t{1} << bucket_bits)),
          mask_(buckets_.size() - 1) {}

    bool is_usable() const { return !buckets_.empty(); }

    [[gnu::always_inline]] bool may_hold(Address address) const {
        const Bucket bucket = buckets_[bucket_of(address)].load(std::memory_order_relaxed);
        return bucket != 0 && (bucket & mark_of(address)) != 0;
    }

    bool insert(const Block& block);
    std::optional<Block> take(Address address);
    /// It takes no lock, so where other threads are at work it may miss a block, or show one that has gone.
    void for_each(Callback<const Block&> each) const;

private:
    /// The address of a chain's first record. Its top byte marks which of the bucket's eight units of 16 bytes the
    /// chain's blocks start in, so that a busy neighbour of a watched block is not taken for it.
    using Bucket = std::uint64_t;
    static constexpr Bucket kMarks = Bucket{0xff} << 56;
    static Bucket mark_of(Address address) { return Bucket{1} << (56 + (address >> 4) % 8); }
    static Block* first_of(Bucket bucket) { return reinterpret_cast<Block*>(bucket & ~kMarks); }

    struct alignas(64) Shard {
        Mutex mutex;
        metadata::Recycler<Block> records;
    };

    /// Neighbours share a cache line of buckets, so that freeing them in turn seldom misses the cache.
    std::size_t bucket_of(Address address) const { return ((address >> 7) + (address >> 26) * 0x9e3779b1) & mask_; }
    Shard& shard_of(std::size_t bucket) { return shards_[bucket / 64 % shards_.size()]; }

    std::span<std::atomic<Bucket>> buckets_;
    std::size_t mask_;
    std::array<Shard, 64> shards_;
};

}  // namespace memplace::record
