// The last few medium blocks of one heap that were freed on each CPU, so that most calls for them take no lock.
// Any thread may call it. It belongs to the CPUs and not to the threads, so idle and ended threads hold nothing.
#pragma once

#include <array>
#include <atomic>

#include "interposer/arena/span.h"
#include "interposer/os/callback.h"

namespace memplace::arena {

/// All zeroes is an empty one.
class BlockCache {
public:
    /// Using a larger block takes so long that a lock for it does not show.
    static constexpr Bytes kLargest = 272 * kKiB;

    /// A span that has little more than `size` bytes, or null.
    Span* take(Bytes size);
    /// Returns the span that has had to make room, or null.
    Span* keep(Span& span);
    void drain(os::Callback<Span&> each);

private:
    /// A span's address, and above that its size, which can then be read before the span is ours. 0 if it is empty.
    using Slot = std::atomic<std::uint64_t>;
    struct alignas(64) Shard {
        std::array<Slot, 7> slots;
        std::atomic<std::uint32_t> extra_slots;  ///< how many it may use beyond the first
        std::atomic<std::uint32_t> turn;
    };

    Shard& own_shard();

    std::array<Shard, 256> shards_;
};

}  // namespace memplace::arena
