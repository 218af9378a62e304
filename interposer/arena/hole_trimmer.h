// Without us a program has one heap, in which any block may fill the hole that another has left. With us it has
// several. So when the process is about to reach a new peak, this gives back the free pages that no block will be put
// in: those within the next allocator's heap, and those between the blocks of our slabs.
//
// The program's threads call it from within malloc, with no lock held. They are Busy.
#pragma once

#include <atomic>
#include <span>

#include "interposer/arena/arena.h"
#include "interposer/arena/promises.h"

namespace memplace::arena {

class HoleTrimmer {
public:
    /// For our start, while the loader may be asked. `arenas` may have null entries.
    explicit HoleTrimmer(std::span<Arena* const> arenas);

    /// Call it now and then, and after each large block, before the program has touched that.
    void tend() {
        const Bytes placed = promises.beside_main_heap();
        const Bytes lowest = lowest_.load(std::memory_order_relaxed);
        if (placed < lowest) lowest_.store(placed, std::memory_order_relaxed);
        if (placed >= lowest + kNegligible / 2 ||
            totals.freed_into_slabs.load(std::memory_order_relaxed) >= kNegligible)
            look(placed);
    }

    void after_fork_in_child() { is_looking_ = false; }

private:
    /// Holes of less in all are left as they are.
    static constexpr Bytes kNegligible = 8 * kMiB;

    void look(Bytes placed);
    void trim(bool has_placed_more);

    std::span<Arena* const> arenas_;
    std::atomic<Bytes> lowest_{0};  ///< that has been placed since the last look
    std::atomic<bool> is_looking_{false};
    std::atomic<Bytes> placed_at_look_{0};
    std::atomic<Nanoseconds> next_look_{0};
    Bytes placed_since_trim_ = 0;
    Nanoseconds next_trim_ = 0;
    Bytes most_needed_ = 0;  ///< the most that has been resident without holes
};

}  // namespace memplace::arena
