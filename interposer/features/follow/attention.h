// Decides how closely the threads are watched: closely while there is something to gain, and hardly at all once the
// pages have settled. Pure logic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interposer/observe/sample/sampling.h"

namespace memplace::follow {

struct Attention {
    Nanoseconds tick;
    double stepping_share;
};

class AttentionSpan {
public:
    static constexpr std::uint32_t kWindowSamples = 96;

    /// It calms down only after `least_samples`, unless those take long to come.
    explicit AttentionSpan(Nanoseconds now, std::uint32_t least_samples = kWindowSamples)
        : least_samples_(least_samples), changed_at_(now), window_began_(now), calmed_at_(now) {}

    /// `is_astray`: the sample's page is remote, and a better place for it is not ruled out.
    void see(bool is_astray) {
        ++samples_;
        ++seen_since_change_;
        astray_ += is_astray ? 1 : 0;
    }

    /// Pages have moved, or the program has started a thread.
    void note_change(Nanoseconds now) {
        calm_ = 0;
        seen_since_change_ = 0;
        changed_at_ = calmed_at_ = now;
    }

    /// Call it in each round. If the program has just changed its ways, it returns since when.
    Nanoseconds review(Nanoseconds now) {
        const Nanoseconds began = window_began_;
        bool has_jumped = false;
        if (samples_ >= kWindowSamples || now - began >= kLongestWindow) {
            // A window with few samples says little either way.
            const double excess = astray_ - usual_share_ * samples_;
            const double enough = std::max(samples_, kWindowSamples / 2);
            has_jumped = excess > 0.2 * enough;
            usual_share_ += has_jumped ? excess / samples_ : excess / enough / 4;
            has_hope_ = astray_ >= kNegligibleShare * enough;
            samples_ = astray_ = 0;
            window_began_ = now;
        }
        if (has_jumped) note_change(now);
        // Where samples come slowly, the first few do not show that there is nothing to gain.
        const bool knows_little = seen_since_change_ < least_samples_ && now - changed_at_ < kPatience / 2;
        if (knows_little || (has_hope_ && now - changed_at_ < kPatience)) {
            calm_ = 0;
            calmed_at_ = now;
        } else if (now - calmed_at_ >= kCalmingStep) {
            calm_ = std::min(calm_ + 1, kCalmest);
            calmed_at_ = now;
        }
        return has_jumped ? began : Nanoseconds{0};
    }

    bool is_quiet() const { return calm_ == kCalmest; }
    Attention attention() const {
        return {sample::kShortestTick * (1U << calm_), (has_hope_ && calm_ == 0 ? 0.06 : 0.02) / (1U << calm_)};
    }
    Nanoseconds round_interval() const { return kShortestRound * (1U << calm_); }

private:
    static constexpr Nanoseconds kShortestRound = 25 * kMillisecond;
    static constexpr unsigned kCalmest = 4;
    static constexpr Nanoseconds kCalmingStep = 500 * kMillisecond;
    /// Remote pages that nothing has been done about for this long are given up on.
    static constexpr Nanoseconds kPatience = 20 * kSecond;
    static constexpr Nanoseconds kLongestWindow = kSecond;
    static constexpr double kNegligibleShare = 0.03;

    std::uint32_t least_samples_;
    unsigned calm_ = 0;
    bool has_hope_ = false;
    double usual_share_ = 0;
    std::uint32_t samples_ = 0;
    std::uint32_t astray_ = 0;
    std::uint64_t seen_since_change_ = 0;
    Nanoseconds changed_at_;
    Nanoseconds window_began_;
    Nanoseconds calmed_at_;
};

}  // namespace memplace::follow
