// Decides when a thread has its ticks, and on which of them it is stepped. Pure logic.
//
// A thread that is being sampled holds up all those that wait for it at a barrier. If each had its turns at its own
// moments, their costs would add up. So the moments come from a clock that the host's threads and ranks have in common,
// and all that are busy are sampled together.
#pragma once

#include <utility>

#include "policy/base/hash.h"
#include "policy/base/units.h"

namespace memplace::sample {

/// The common clock, cut into intervals.
struct Moment {
    /// The kernel looks at a CPU timer only on its own ticks, which fall on whole milliseconds. So ours expires a
    /// little before one of those.
    static constexpr Nanoseconds kMargin = kMillisecond / 2;

    constexpr Moment(Nanoseconds now, Nanoseconds interval)
        : number((now + 2 * kMargin) / interval), until_next(interval * (number + 1) - now - kMargin) {}

    std::uint64_t number;
    Nanoseconds until_next;
};

/// From 0 to 1. Of each aligned run of 2^k moments, just one ranks below 2^-k, and chance decides which. Even gaps
/// could fall in step with the program's own loop, and show the same part of it each time.
constexpr double rank_of(std::uint64_t moment) {
    constexpr unsigned kBits = 24;
    std::uint64_t rank = 0;
    for (unsigned bit = 0; bit < kBits; ++bit, moment >>= 1)
        rank = rank << 1 | ((moment ^ Hash().add(moment >> 1).add(bit).value() >> 63) & 1);
    return static_cast<double>(rank) / (1U << kBits);
}

/// Its times are by the thread's CPU clock.
class BurstSchedule {
public:
    /// For a new thread. What bursts have cost in earlier ones still counts.
    void restart(Nanoseconds now) { asked_at_ = now; }

    void note_burst(Nanoseconds began, Nanoseconds ended) {
        // The cost is smoothed, so that when a burst comes does not depend on where the last one was.
        cost_ = cost_ == 0 ? ended - began : (3 * cost_ + (ended - began)) / 4;
        asked_at_ = ended;
    }

    /// Call it on each tick. Bursts then take that share of the thread's time.
    bool is_due(Nanoseconds now, std::uint64_t moment, double share) {
        const Nanoseconds elapsed = now - std::exchange(asked_at_, now);
        return share * static_cast<double>(elapsed) > rank_of(moment) * static_cast<double>(cost_);
    }

private:
    Nanoseconds asked_at_ = 0;
    Nanoseconds cost_ = 0;
};

}  // namespace memplace::sample
