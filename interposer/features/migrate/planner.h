// Turns observations into moves. It makes no system call, so a simulated program can test it.
// The caller serialises its use.
#pragma once

#include <array>
#include <span>

#include "interposer/features/migrate/follower.h"
#include "interposer/features/migrate/observation.h"
#include "interposer/features/migrate/phase.h"
#include "interposer/features/migrate/space.h"
#include "interposer/object/index.h"
#include "policy/plan/migration.h"

namespace memplace::migrate {

class Planner {
public:
    Planner(const plan::Migration& plan, Geometry geometry, const object::Index& objects);
    bool is_usable() const { return history_.is_usable() && space_.is_usable() && !threads_.empty(); }

    bool follows(pid_t thread) const;
    /// As many of them as there is room for.
    std::span<const pid_t> list_threads(std::span<pid_t> room) const;
    /// Asks of each thread whether it has ended, and forgets those that have.
    void drop_threads(bool (*has_ended)(pid_t));
    /// The CPUs that the process may count on, and how many ranks share the memory's bandwidth.
    void set_resources(unsigned cpus, unsigned ranks);

    void see(const Observation& observation);
    /// What the program has just drawn from memory, in bytes a second.
    void note_bandwidth(double bandwidth);

    /// The next batch for a helper. False if there is nothing to do.
    bool take(Moves& moves, Nanoseconds now);
    void finish(const Moves& moves, Nanoseconds duration, Nanoseconds now);

    /// How many the present and the coming phases call for.
    unsigned helpers() const { return helpers_; }
    const Space& space() const { return space_; }
    std::span<const Phase> phases() const { return {phases_.data(), phase_count_}; }

private:
    struct Thread {
        Follower follower;
        Forecast forecast;
        Node node;  ///< of the fast tier, nearest to it
        PhaseId phase;
        Bytes seen_at;  ///< by `visited_`
        Nanoseconds seen_when;
    };
    struct Timing {
        double bytes = 0;
        double seconds = 0;
    };

    std::span<Thread> threads() const { return threads_.first(thread_count_); }
    Thread* thread_for(pid_t id);
    bool is_active(const Thread& thread) const;
    void count_concurrent(Thread& thread, Nanoseconds now);
    Bytes share() const { return geometry_.space / most_active_; }
    PhaseId phase_of(const Observation& observation, const Thread& thread);
    void visit(Thread& thread, Range stretch, Nanoseconds time);
    void list_wants(Nanoseconds now);
    void want_present(const Thread& thread);

    const plan::Migration& plan_;
    Geometry geometry_;
    const object::Index& objects_;
    History history_;
    Space space_;

    std::span<Thread> threads_;
    std::size_t thread_count_ = 0;
    unsigned most_active_ = 1;  ///< at once; it never falls, since stretches would change their size with it
    Bytes visited_ = 0;

    std::array<Phase, kMostPhases> phases_;
    std::size_t phase_count_ = 0;
    PhaseId latest_phase_ = 0;
    Conditions conditions_;
    std::array<Timing, 2> timings_;  ///< of the moves out, and in
    Nanoseconds timed_at_ = 0;
    std::array<CopyBandwidth, plan::kMostHelpers> timed_copy_;

    bool has_news_ = false;
    unsigned helpers_ = 1;
};

}  // namespace memplace::migrate
