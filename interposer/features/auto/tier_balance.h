// Gives the fast tier to the parts of one rule's heap that would cost most in the slow one, whichever came first. For
// the helper thread alone.
#pragma once

#include "interposer/features/auto/heat_map.h"
#include "interposer/features/auto/tier_pair.h"

namespace memplace::automatic {

class TierBalance {
public:
    explicit TierBalance(TierPair& tiers);
    bool is_usable() const { return heat_.is_usable() && !in_slow_.empty() && !in_fast_.empty(); }

    const TierPair& tiers() const { return tiers_; }
    /// Whether samples have ever met the slow tier.
    bool is_short() const { return is_short_; }
    /// Returns whether `node`, which has the sample's page, is in the slow tier.
    bool see(const follow::Sample& sample, Node node);
    /// Returns whether pages have moved.
    bool tend(Nanoseconds now);

private:
    using Unit = HeatMap::Unit;
    void watch_for_new_phase(bool is_slow);
    std::span<Unit> list(bool in_fast_tier, std::span<Unit> room);
    TierPair::Exchange exchange(const Unit& hot, const Unit& cold);

    TierPair& tiers_;
    HeatMap heat_;
    std::span<Unit> in_slow_;
    std::span<Unit> in_fast_;
    bool is_short_ = false;
    bool has_slow_samples_ = false;  ///< since the last look
    unsigned samples_in_window_ = 0;
    unsigned slow_in_window_ = 0;
    float expected_slow_share_ = 1;  ///< by the heat so far, and where the units lie now
    float expected_in_window_ = 1;
    std::size_t fast_units_ = 0;
    Nanoseconds next_look_ = 0;
    Nanoseconds exchange_time_ = 0;  ///< for two whole units, as measured
};

}  // namespace memplace::automatic
