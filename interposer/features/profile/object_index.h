// Finds the recorded block that holds an address. Any thread may call it, and `find` is safe in a signal handler.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "interposer/os/lock.h"
#include "interposer/os/metadata.h"

namespace memplace::record {

class SiteCounts;

struct Object {
    Range range;
    SiteCounts* site_counts;
    Nanoseconds born;
    float weight;
    Object* next;
};

/// A block is filed under the cell in which it starts, on the finest of several grids whose cells are as large as it.
class ObjectIndex {
public:
    ObjectIndex() : buckets_(os::create_array<std::atomic<Object*>>(std::size_t{1} << kBucketBits)) {}

    bool is_usable() const { return !buckets_.empty(); }

    /// Null if there is no memory.
    Object* insert(const Object& object);
    void remove(Object& object);

    /// It takes no lock, and so may miss a block while a neighbour is removed.
    std::optional<Object> find(Address address) const;

private:
    static constexpr unsigned kBucketBits = 18;
    static constexpr unsigned kShardBits = 6;

    struct alignas(64) Shard {
        os::Mutex mutex;
        os::Recycler<Object> records;
    };

    static std::size_t bucket_of(unsigned grid, Address cell);
    static std::size_t bucket_of(const Range& block);

    std::span<std::atomic<Object*>> buckets_;
    std::atomic<std::uint64_t> grids_{0};  ///< a bit for each in use, at the logarithm of its cell's size
    std::array<Shard, 1U << kShardBits> shards_;
};

}  // namespace memplace::record
