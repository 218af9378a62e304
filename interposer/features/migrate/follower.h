// Predicts for one thread of the program which stretches of migrating memory it will use next, from those that it is
// using now. geometry.h defines a stretch. The caller serialises its use.
#pragma once

#include <sys/types.h>

#include <array>
#include <bitset>
#include <span>

#include "interposer/base/callback.h"
#include "interposer/features/migrate/history.h"

namespace memplace::migrate {

inline constexpr std::size_t kMostPhases = 64;
using PhaseSet = std::bitset<kMostPhases>;

/// Distinct stretches, the nearest first.
struct Forecast {
    std::span<const Range> all() const { return {stretches.data(), count}; }
    bool has(Range stretch) const;

    std::array<Range, 96> stretches;
    std::size_t count = 0;
    PhaseSet phases;
};

class Follower {
public:
    /// A visit that has not ended.
    struct Stay {
        Range stretch;
        VisitId visit;
        PhaseId phase;
        bool is_repeat;
        Nanoseconds began;
        std::uint64_t last_tick;
        std::uint32_t ticks;  ///< that have seen it
    };

    /// Starts afresh, for a thread of the program.
    void follow(pid_t thread);
    pid_t thread() const { return thread_; }

    void begin_tick() { ++tick_; }
    /// Notes that this tick sees the stretch. Its stay has `ticks` 1 if that begins a visit.
    const Stay& see(Range stretch, PhaseId phase, Nanoseconds time, History& history);
    /// Ends the visits that were seen longest ago, until the others cover at most `reach`.
    void end_visits(Bytes reach, Callback<const Stay&> on_end);

    /// The latest first.
    std::span<const Stay> stays() const { return {stays_.data(), stay_count_}; }
    /// Whether the thread seems to be working on it right now.
    bool is_at(const Stay& stay) const;

    /// About `reach` bytes of what followed the precedents of its latest visit, passing over all other phases.
    void forecast(const History& history, Bytes reach, const PhaseSet& phases, Forecast& into) const;
    /// Whether a forecast had the stretch in time for a move. Call it for each visit that begins.
    bool check_foresight(const History& history, Range stretch, Bytes share);

private:
    void adopt(const Precedents& found);

    pid_t thread_ = 0;
    std::uint64_t tick_ = 0;
    std::array<Stay, 64> stays_;
    std::size_t stay_count_ = 0;
    VisitId latest_ = 0;
    Precedents precedents_;
    unsigned doubts_ = 0;

    std::array<Forecast, 2> kept_;  ///< the older one, and the newer one
    Bytes since_kept_ = 0;
};

}  // namespace memplace::migrate
