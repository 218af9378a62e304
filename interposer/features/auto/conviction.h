// Keeps a choice from dithering: another takes its place only after the evidence has favoured that for a while, and the
// while doubles with each change. Pure logic. All zeroes holds no choice yet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "policy/base/units.h"

namespace memplace::automatic {

/// `Choice{}` stands for none.
template <typename Choice>
class Conviction {
public:
    Choice choice() const { return choice_; }

    /// Returns whether the choice has changed. The first one is taken at once.
    bool consider(Choice favoured, Nanoseconds now) {
        for (; changes_ > 1 && now - changed_at_ >= kForgiveness; changed_at_ += kForgiveness) --changes_;
        if (std::exchange(favoured_, favoured) != favoured) favoured_since_ = now;
        const Nanoseconds wait = changes_ == 0 ? Nanoseconds{0} : kFirstWait * (1U << (changes_ - 1));
        if (favoured == choice_ || now - favoured_since_ < wait) return false;
        choice_ = favoured;
        changed_at_ = now;
        changes_ = std::min(changes_ + 1, kMostDoublings);
        return true;
    }

private:
    static constexpr Nanoseconds kFirstWait = 250 * kMillisecond;
    static constexpr Nanoseconds kForgiveness = 120 * kSecond;
    static constexpr unsigned kMostDoublings = 10;

    Choice choice_;
    Choice favoured_;
    unsigned changes_;
    Nanoseconds favoured_since_;
    Nanoseconds changed_at_;
};

}  // namespace memplace::automatic
