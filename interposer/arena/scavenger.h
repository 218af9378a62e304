// Keeps what heaps hold idle from raising the process's peak, and gives back what stays idle.
// Any thread may call it, with no lock held.
#pragma once

#include <atomic>
#include <span>

#include "interposer/arena/arena.h"

namespace memplace::arena {

/// So little idle memory is worth no system call and no thread.
inline constexpr Bytes kNegligibleIdle = 8 * kMiB;

/// `arenas` may have null entries.
void for_each_heap(std::span<Arena* const> arenas, const auto& each) {
    for (const Arena* arena : arenas) {
        if (arena == nullptr) continue;
        for (Heap& heap : arena->heaps()) each(heap);
    }
}

class Scavenger {
public:
    using Caller = PageHeap::Caller;

    explicit Scavenger(std::span<Arena* const> arenas) : arenas_(arenas) {}

    /// Call it now and then as the program allocates, and before a block of `about_to_idle` bytes is freed.
    void tend(Bytes about_to_idle = 0);
    /// Asks the kernel how much is resident, and gives back what idle pages add to the peak.
    void guard_peak(Caller caller);
    /// For the helper. Gives back what has lain idle ever since the last call.
    void release_unneeded();
    /// For the helper, in each round.
    void check_trust(bool at_once = false) const;
    /// Gives back about that much. Returns how much it was.
    Bytes release(Bytes amount, Caller caller = Caller::kProgram);

    void after_fork_in_child() { busy_ = false; }

private:
    std::span<Arena* const> arenas_;
    std::atomic<bool> busy_{false};
    std::atomic<Nanoseconds> last_look_{0};
    std::atomic<Bytes> peaks_seen_{0};
    Bytes most_needed_ = 0;  ///< the most that was ever resident apart from what was at stake
};

}  // namespace memplace::arena
