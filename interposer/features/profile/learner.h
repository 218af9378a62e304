// Learns whether one site's blocks are short-lived, from its first few. The caller serialises the changes.
#pragma once

#include <atomic>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::record {

class Learner {
public:
    static constexpr std::uint32_t kBlocksWatched = 64;

    /// Long until its blocks are seen to die.
    bool is_short_lived() const { return short_lived_.load(std::memory_order_relaxed); }
    bool wants_more() const { return born_.load(std::memory_order_relaxed) < kBlocksWatched; }

    /// `limit` is the longest life that is short.
    void on_birth(Nanoseconds now, Nanoseconds limit) {
        if (living() == 0) quiet_since_ = now;
        if (now - quiet_since_ > limit) short_lived_.store(false, std::memory_order_relaxed);  // the living outlast it
        if (born_.fetch_add(1, std::memory_order_relaxed) >= 4 * died_young_)
            short_lived_.store(false, std::memory_order_relaxed);
    }

    void on_death(Nanoseconds born, Nanoseconds now, Nanoseconds limit) {
        if (now - born <= limit) {
            quiet_since_ = now;
            if (2 * ++died_young_ > born_.load(std::memory_order_relaxed))
                short_lived_.store(true, std::memory_order_relaxed);
        } else if (++died_old_ >= died_young_) {
            short_lived_.store(false, std::memory_order_relaxed);
        }
    }

private:
    std::uint32_t living() const { return born_.load(std::memory_order_relaxed) - died_young_ - died_old_; }

    std::atomic<bool> short_lived_{false};
    std::atomic<std::uint32_t> born_{0};
    std::uint32_t died_young_ = 0;
    std::uint32_t died_old_ = 0;
    Nanoseconds quiet_since_ = 0;  ///< no block has died young since, though some were living
};

}  // namespace memplace::record
