// Keeps what pools hold idle from raising the process's peak, and gives back what stays idle for long.
// There is no timer, so it acts only when the program allocates or frees. Any thread may call it, with no lock held.
#pragma once

#include <atomic>
#include <span>

#include "interposer/arena/arena.h"

namespace memplace::arena {

class PoolKeeper {
public:
    /// Entries may be null.
    explicit PoolKeeper(std::span<Arena* const> arenas) : arenas_(arenas) {}

    /// Call it now and then as the program allocates, and before a block of `about_to_idle` bytes returns to a pool.
    void tend(Bytes about_to_idle = 0);

private:
    template <typename Each>
    void for_each_pool(const Each& each) const;

    std::span<Arena* const> arenas_;
    std::atomic<bool> busy_{false};
    Nanoseconds last_look_ = 0;
    Nanoseconds last_ageing_ = 0;
    Bytes pool_peaks_seen_ = 0;
    Bytes most_needed_ = 0;  ///< the most that was ever resident apart from idle pages
};

}  // namespace memplace::arena
