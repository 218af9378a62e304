// The helper thread of `follow` and `auto`. In each round it takes the new samples, works out the layout of the objects
// that have been used remotely, and moves their pages. A forked child has neither ticks nor helper, so its pages stay.
#pragma once

#include <sched.h>

#include "interposer/features/feature.h"
#include "interposer/features/follow/mover.h"
#include "interposer/features/follow/observer.h"
#include "interposer/features/follow/records.h"
#include "interposer/features/follow/sample_store.h"

namespace memplace::follow {

/// Chooses what is done with the objects of the rules that leave it to us. All calls come on the helper thread.
class Supervisor {
public:
    /// For each new sample of such a rule's objects, with its page's node. Returns whether more samples may help it.
    virtual bool see(const Track& track, const Sample& sample, Node node) = 0;
    /// For each such object in each survey, with the samples that are kept of it.
    virtual void examine(Track& track, std::span<const Sample> samples) = 0;
    /// After the survey, and before any move. Returns whether anything has changed.
    virtual bool decide(Nanoseconds now) = 0;
    /// Then for each of the objects again.
    virtual void enact(Track& track) = 0;

protected:
    ~Supervisor() = default;
};

class Follower {
public:
    Follower(const features::Context& context, const object::Index& objects);
    bool is_usable() const;

    Observer& observer() { return observer_; }
    Records& records() { return records_; }
    /// Before the helper starts.
    void set_supervisor(Supervisor& supervisor) { supervisor_ = &supervisor; }
    /// Also before it starts: objects that are seldom used matter too, so it takes more samples before it goes quiet.
    void look_for_rare_objects() { least_samples_ = 10 * AttentionSpan::kWindowSamples; }

    /// Starts the helper, unless it has been started. False if it cannot.
    bool start();
    /// The program is about to start a thread. Any thread may call it.
    void expect_change() { expects_change_ = true; }

private:
    void run();
    void take_samples();
    void take_in(Sample& sample, int node);
    void for_each_track(std::span<const Sample> samples, Callback<Track&, std::span<const Sample>> each);
    void survey(std::span<const Sample> samples);
    static bool is_due(Track& track, std::size_t samples);
    void place(Track& track, std::span<const Sample> samples);
    Nanoseconds time_for_moves(Track& track) const;
    bool is_left_to_us(const Cohort& cohort) const;
    bool counts_as_steered(const Sample& sample, std::size_t rule) const;
    job::FollowFigures& figures_of(std::size_t rule) const;

    const features::Context& context_;
    Observer observer_;
    Supervisor* supervisor_ = nullptr;
    std::atomic<bool> is_started_{false};
    std::atomic<bool> expects_change_{false};

    AttentionSpan attention_{0};
    std::uint32_t least_samples_ = AttentionSpan::kWindowSamples;
    SampleStore store_;
    Records records_;
    Layout::Scratch scratch_;
    Mover mover_;
    cpu_set_t cpus_{};  ///< on which the program's threads have been seen
    // Of the present round.
    Nanoseconds moving_time_ = 0;
    bool has_more_to_move_ = false;
    os::Error refusal_ = 0;
};

}  // namespace memplace::follow
