// Records a process's iterations and phases in its profile. If the user has named no phases, the site of the main
// thread's latest recorded malloc or free serves as the phase.
#pragma once

#include "interposer/features/profile/profile.h"
#include "interposer/observe/pace/pace.h"

namespace memplace::record {

class Stages {
public:
    /// The main thread makes it.
    explicit Stages(Profile& profile);

    /// Of the calling thread. Safe in a signal handler.
    format::Stage current() const {
        return has_phases_.load(std::memory_order_relaxed) ? pace::phase_of_thread()
                                                           : latest_event_.load(std::memory_order_relaxed);
    }

    /// Any thread may call these, with no lock of the profile held.
    void on_event(const Stored<format::SeriesRecord>& series, bool is_death, Nanoseconds now);
    void on_iteration(pace::Source source);
    void on_phase(pace::Phase ended, pace::Source source);

    /// Takes no lock.
    void finish();

private:
    void close_phase(pace::Phase phase, Nanoseconds now);

    Profile& profile_;
    pthread_t main_thread_;
    std::atomic<format::Stage> latest_event_{0};
    Nanoseconds* time_after_event_ = nullptr;
    Nanoseconds event_time_ = 0;

    Mutex mutex_;
    std::atomic<bool> has_phases_{false};
    Nanoseconds phase_began_;
    std::array<format::PhaseRecord*, format::kMostPhases> phases_{};
    std::array<Nanoseconds, format::kMostPhases> in_this_iteration_{};
};

}  // namespace memplace::record
