#include "interposer/features/profile/stages.h"

#include <pthread.h>

#include <utility>

#include "interposer/os/clock.h"

namespace memplace::record {

static_assert(pace::kMostPhases == format::kMostPhases);

Stages::Stages(Profile& profile) : profile_(profile), main_thread_(pthread_self()), phase_began_(profile.started()) {}

void Stages::on_event(const Stored<format::SeriesRecord>& series, bool is_death, Nanoseconds now) {
    if (pthread_equal(pthread_self(), main_thread_) == 0) return;
    if (time_after_event_ != nullptr) *time_after_event_ += now - event_time_;
    time_after_event_ = &series->time_after[is_death ? 1 : 0];
    event_time_ = now;
    latest_event_.store(format::stage_after(series.number, is_death), std::memory_order_relaxed);
}

void Stages::on_iteration(pace::Source source) {
    if (!profile_.open()) return;
    const Lock lock(mutex_);
    const Nanoseconds now = pace::iteration_began();
    const std::uint64_t number = ++profile_.run().iterations;
    if (source == pace::Source::kMark) profile_.run().flags |= format::RunRecord::kMarkedIterations;
    profile_.note_time(now - profile_.started());

    close_phase(0, now);
    for (std::uint32_t phase = 0; phase < format::kMostPhases; ++phase) {
        const Nanoseconds time = std::exchange(in_this_iteration_[phase], 0);
        if (number > 1 && phases_[phase] != nullptr) phases_[phase]->time_in_iterations += time;
    }
    // Each of the first 2,048, and then 1,024 in each doubling.
    if ((number - 1) % std::bit_floor(std::max<std::uint64_t>(number / 1024, 1)) != 0) return;
    profile_.add(format::IterationRecord{.number = number,
                                         .begin = now - profile_.started(),
                                         .allocations_before = profile_.allocations(),
                                         .frees_before = profile_.frees()});
}

void Stages::on_phase(pace::Phase ended, pace::Source source) {
    if (!profile_.open()) return;
    const Lock lock(mutex_);
    has_phases_ = true;
    if (source == pace::Source::kMark) profile_.run().flags |= format::RunRecord::kMarkedPhases;
    for (pace::Phase phase = profile_.count_of(format::Kind::kPhase); phase <= pace::phase(); ++phase) {
        format::PhaseRecord record;
        store(record.name, pace::name_of(phase));
        phases_[phase] = profile_.add(record).record;
    }
    close_phase(ended, os::now());
}

void Stages::close_phase(pace::Phase phase, Nanoseconds now) {
    const Nanoseconds time = now - std::min(std::exchange(phase_began_, now), now);
    in_this_iteration_[phase] += time;
    if (phases_[phase] != nullptr) phases_[phase]->time += time;
}

void Stages::finish() {
    close_phase(pace::phase(), os::now());
}

}  // namespace memplace::record
