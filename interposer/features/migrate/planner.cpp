#include "interposer/features/migrate/planner.h"

#include <algorithm>

#include "interposer/support/metadata.h"

namespace memplace::migrate {
namespace {

constexpr std::size_t kMostThreads = 1024;
/// A stretch that a thread has not left for this many ticks is worth a move, whatever comes next.
constexpr std::uint32_t kLongStay = 256;
/// A timing that rules out every phase would otherwise never be taken again.
constexpr Nanoseconds kTimingsHold = 60 * kSecond;

/// An interval is what a thread uses before a visit ends: a little more than the half of its share that holds the
/// present, so that a box of just that size is one interval.
constexpr Bytes interval_in(Bytes share) {
    return share / 8 * 5;
}

}  // namespace

Planner::Planner(const plan::Migration& plan, Geometry geometry, const object::Index& objects)
    : plan_(plan),
      geometry_(geometry),
      objects_(objects),
      space_(geometry),
      threads_(metadata::create_array<Thread>(kMostThreads)),
      conditions_{.space = geometry.space, .fixed_helpers = plan.helpers} {
    // The kernel cannot tell a clean page, so all that comes in is also copied out.
    const auto interval = static_cast<double>(interval_in(geometry.space));
    conditions_.model = {.data_in = interval,
                         .data_out = interval,
                         .copy = {plan.copy.begin(), plan.copy.size()},
                         .in_turn = true,
                         .program_bandwidth = plan.program_bandwidth,
                         .peak = plan.peak};
}

void Planner::set_resources(unsigned cpus, unsigned ranks) {
    conditions_.model.max_threads = cpus;
    conditions_.model.ranks = ranks;
}

bool Planner::follows(pid_t thread) const {
    return std::ranges::any_of(threads(), [&](const Thread& one) { return one.follower.thread() == thread; });
}

std::span<const pid_t> Planner::list_threads(std::span<pid_t> room) const {
    const std::size_t count = std::min(room.size(), thread_count_);
    for (std::size_t i = 0; i < count; ++i) room[i] = threads_[i].follower.thread();
    return room.first(count);
}

void Planner::drop_threads(bool (*has_ended)(pid_t)) {
    const auto gone =
        std::ranges::remove_if(threads(), [&](const Thread& one) { return has_ended(one.follower.thread()); });
    thread_count_ -= gone.size();
}

Planner::Thread* Planner::thread_for(pid_t id) {
    for (Thread& thread : threads()) {
        if (thread.follower.thread() == id) return &thread;
    }
    if (thread_count_ == threads_.size()) return nullptr;
    Thread& thread = threads_[thread_count_++];
    thread.follower.follow(id);
    thread.phase = latest_phase_;
    thread.seen_when = 0;
    return &thread;
}

/// One that waits while the others go through a whole space gives up its share.
bool Planner::is_active(const Thread& thread) const {
    return visited_ - thread.seen_at <= geometry_.space;
}

/// Threads that only take over from one another, as the first does after filling the data, need no shares of their own.
void Planner::count_concurrent(Thread& thread, Nanoseconds now) {
    if (thread.seen_when != 0 && visited_ - thread.seen_at <= geometry_.space / 2) {
        const auto is_alongside = [&](const Thread& other) { return other.seen_when >= thread.seen_when; };
        most_active_ = std::max(most_active_, static_cast<unsigned>(std::ranges::count_if(threads(), is_alongside)));
    }
    conditions_.model.program_threads = most_active_;
    thread.seen_at = visited_;
    thread.seen_when = now;
}

PhaseId Planner::phase_of(const Observation& observation, const Thread& thread) {
    if (observation.named_phase == 0 && observation.sighting.code.empty() && phase_count_ > 0) return thread.phase;
    for (std::size_t id = 0; id < phase_count_; ++id) {
        if (phases_[id].adopts(observation.named_phase, observation.sighting.code)) return static_cast<PhaseId>(id);
    }
    if (phase_count_ < phases_.size()) {
        phases_[phase_count_].begin(phase_count_ + 1, observation.named_phase, observation.sighting.code);
        ++phase_count_;
    }
    return static_cast<PhaseId>(phase_count_ - 1);  // the last one takes all that are too many
}

void Planner::see(const Observation& observation) {
    Thread* thread = thread_for(observation.thread);
    if (thread == nullptr) return;
    const auto& nodes = plan_.fast_node_of_cpu;
    thread->node = nodes[std::min(static_cast<std::size_t>(observation.cpu), nodes.size() - 1)];
    count_concurrent(*thread, observation.time);
    latest_phase_ = thread->phase = phase_of(observation, *thread);

    thread->follower.begin_tick();
    for (const Address address : observation.sighting.seen()) {
        // The program may free it at any time, so it is only a hint.
        if (const auto object = objects_.find(object::Level::kPages, address))
            visit(*thread, geometry_.stretch(address, object->range, share()), observation.time);
    }
    thread->follower.end_visits(interval_in(share()), [&](const Follower::Stay& stay) {
        if (stay.is_repeat)
            phases_[stay.phase].note_pace(stay.stretch.size(), observation.time - stay.began, conditions_);
    });
    if (plan_.copy.empty() && observation.time > timed_at_ + kTimingsHold) {
        timings_ = {};
        conditions_.model.copy = {};
    }
    has_news_ = true;
}

void Planner::visit(Thread& thread, Range stretch, Nanoseconds time) {
    const Follower::Stay& stay = thread.follower.see(stretch, thread.phase, time, history_);
    if (stay.ticks > 1) return;
    visited_ += stretch.size();
    const bool foreseen = thread.follower.check_foresight(history_, stretch, share());
    if (stay.is_repeat) phases_[stay.phase].note_use(stretch.size(), foreseen, space_.holds(stretch), conditions_);
}

void Planner::note_bandwidth(double bandwidth) {
    phases_[latest_phase_].note_bandwidth(bandwidth);
}

void Planner::want_present(const Thread& thread) {
    Bytes covered = 0;
    for (const Follower::Stay& stay : thread.follower.stays()) {
        if (covered >= share() / 2) return;
        covered += stay.stretch.size();
        const bool pays = (stay.is_repeat && phases_[stay.phase].is_served()) || stay.ticks >= kLongStay;
        const Space::Want want = pays ? Space::Want::kBring : Space::Want::kIfRoom;
        space_.want(stay.stretch, thread.node, thread.follower.is_at(stay) ? want : Space::Want::kKeep);
    }
}

void Planner::list_wants(Nanoseconds now) {
    PhaseSet served;
    for (std::size_t id = 0; id < phase_count_; ++id) served[id] = phases_[id].is_served();
    PhaseSet coming;
    space_.begin_wants(now);
    for (Thread& thread : threads()) {
        thread.forecast.count = 0;
        if (!is_active(thread)) continue;
        want_present(thread);
        thread.follower.forecast(history_, share(), served, thread.forecast);
        coming |= thread.forecast.phases;
    }
    // The threads take turns, so that each has its nearest stretches before any has its furthest.
    bool has_room = true;
    for (std::size_t turn = 0; turn < Forecast().stretches.size() && has_room; ++turn) {
        for (const Thread& thread : threads()) {
            if (turn < thread.forecast.count)
                has_room = space_.want(thread.forecast.stretches[turn], thread.node, Space::Want::kBring);
        }
    }
    helpers_ = 1;
    for (std::size_t id = 0; id < phase_count_; ++id) {
        if (coming[id]) helpers_ = std::max(helpers_, phases_[id].helpers());
    }
}

bool Planner::take(Moves& moves, Nanoseconds now) {
    if (std::exchange(has_news_, false)) list_wants(now);
    return space_.take(moves);
}

void Planner::finish(const Moves& moves, Nanoseconds duration, Nanoseconds now) {
    space_.finish(moves, now);
    has_news_ = true;
    Bytes moved = 0;
    for (const Move& move : moves.all()) moved += move.moved;
    if (moved == 0 || !plan_.copy.empty()) return;

    const auto space = static_cast<double>(geometry_.space);
    Timing& timing = timings_[moves.inward ? 1 : 0];
    const double kept = std::min(1.0, 2 * space / (timing.bytes + 1));
    timing = {kept * timing.bytes + static_cast<double>(moved),
              kept * timing.seconds + static_cast<double>(duration + 1) / kSecond};
    timed_at_ = now;
    const auto& [out, in] = timings_;
    if (std::min(out.bytes, in.bytes) < space / 2) return;
    // More helpers are taken to add as much each. If they hinder one another, the next timings show it.
    for (std::size_t i = 0; i < timed_copy_.size(); ++i) {
        const auto helpers = static_cast<double>(i + 1);
        timed_copy_[i] = {helpers * in.bytes / in.seconds, helpers * out.bytes / out.seconds};
    }
    conditions_.model.copy = timed_copy_;
}

}  // namespace memplace::migrate
