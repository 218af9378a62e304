// The last few blocks of one heap that were freed on each CPU, so that most calls for them take no lock.
// Any thread may call it. It belongs to the CPUs and not to the threads, so idle and ended threads hold nothing.
#pragma once

#include <array>
#include <atomic>

#include "interposer/arena/span.h"
#include "interposer/base/callback.h"

namespace memplace::arena {

/// All zeroes is an empty one.
class BlockCache {
public:
    static constexpr Bytes kLargest = 4 * kMiB + 256 * kKiB;

    /// A span that has little more than `size` bytes, or null.
    Span* take(Bytes size);
    /// Returns the span that has had to make room, which may be this one, or null.
    Span* keep(Span& span);
    void drain(Callback<Span&> each);

private:
    /// A span's address, and above that its size, which can then be read before the span is ours. 0 if it is empty.
    using Slot = std::atomic<std::uint64_t>;
    struct alignas(64) Shard {
        std::array<Slot, 7> slots;               ///< the last is for a large block, such as a roomy scratch buffer
        std::atomic<std::uint32_t> large_limit;  ///< the most that such a block may have
        std::atomic<std::uint8_t> extra_slots;   ///< how many it may use for medium ones, beyond the first
        std::atomic<std::uint8_t> turn;
    };

    Shard& own_shard();

    std::array<Shard, 256> shards_;
};

}  // namespace memplace::arena
