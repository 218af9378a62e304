// Decides on which ticks a thread is stepped, so that bursts take a given share of its time. Pure logic. All times are
// by the thread's CPU clock.
#pragma once

#include "policy/base/hash.h"
#include "policy/base/units.h"

namespace memplace::sample {

class BurstSchedule {
public:
    /// For a new thread. What bursts have cost in earlier ones still counts.
    void restart(Nanoseconds now) { ended_ = now; }

    void note_burst(Nanoseconds began, Nanoseconds ended) {
        // The cost is smoothed, so that when a burst comes does not depend on where the last one was.
        cost_ = cost_ == 0 ? ended - began : (3 * cost_ + (ended - began)) / 4;
        ended_ = ended;
    }

    /// The gaps between bursts vary by half either way. Equal ones could fall in step with the program's own loop, and
    /// show the same part of it each time.
    bool is_due(Nanoseconds now, Nanoseconds tick, double share) const {
        constexpr unsigned kBits = 8;
        const double stretch = 0.5 + static_cast<double>(Hash().add(ended_).value() >> (64 - kBits)) / (1U << kBits);
        const Nanoseconds to_nearest_tick = now - ended_ + tick / 2;
        return share * static_cast<double>(to_nearest_tick) >= stretch * static_cast<double>(cost_);
    }

private:
    Nanoseconds ended_ = 0;
    Nanoseconds cost_ = 0;
};

}  // namespace memplace::sample
