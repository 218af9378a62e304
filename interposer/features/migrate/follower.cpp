#include "interposer/features/migrate/follower.h"

#include <algorithm>

namespace memplace::migrate {
namespace {

/// Bounds the walk through phases that are passed over.
constexpr unsigned kLongestWalk = 2048;

/// Ticks meet the arrays of a box in any order. So this goes back to the first visit that was still going on.
VisitId first_alongside(const History& history, VisitId id) {
    constexpr unsigned kFurthestBack = 16;
    const Visit* visit = history.at(id);
    if (visit == nullptr) return 0;
    const Nanoseconds moment = visit->began;
    for (unsigned back = 0; back < kFurthestBack; ++back) {
        const VisitId before = visit->before;
        visit = history.at(before);
        if (visit == nullptr) break;
        if (visit->last_seen >= moment) id = before;
    }
    return id;
}

}  // namespace

bool Forecast::has(Range stretch) const {
    return std::ranges::find(all(), stretch.begin, &Range::begin) != all().end();
}

void Follower::follow(pid_t thread) {
    *this = {};
    thread_ = thread;
}

const Follower::Stay& Follower::see(Range stretch, PhaseId phase, Nanoseconds time, History& history) {
    const auto is_same = [&](const Stay& stay) { return stay.stretch.begin == stretch.begin; };
    auto index = static_cast<std::size_t>(std::ranges::find_if(stays(), is_same) - stays().begin());
    if (index == stay_count_) {
        latest_ = history.add(stretch, phase, time, latest_);
        const Precedents found = history.precedents_of(latest_);
        adopt(found);
        stay_count_ = std::min(stay_count_ + 1, stays_.size());
        index = stay_count_ - 1;
        stays_[index] = {.visit = latest_, .phase = phase, .is_repeat = found.is_repeat, .began = time};
    }
    std::rotate(stays_.begin(), stays_.begin() + index, stays_.begin() + index + 1);
    Stay& stay = stays_[0];
    stay.stretch = stretch;
    stay.last_tick = tick_;
    ++stay.ticks;
    if (Visit* visit = history.at(stay.visit)) visit->last_seen = time;
    return stay;
}

/// A stray pointer must not throw a good forecast away, but a change of course soon does.
void Follower::adopt(const Precedents& found) {
    constexpr unsigned kDoubtsBorne = 2;
    if (found.count == 0 || found.likeness < precedents_.likeness / 3) {
        if (++doubts_ <= (found.count == 0 ? stays_.size() / 4 : kDoubtsBorne)) return;
    }
    precedents_ = found;
    doubts_ = 0;
}

void Follower::end_visits(Bytes reach, Callback<const Stay&> on_end) {
    Bytes covered = 0;
    for (const Stay& stay : stays()) covered += stay.stretch.size();
    while (stay_count_ > 1 && covered > reach && stays_[stay_count_ - 1].last_tick != tick_) {
        const Stay& oldest = stays_[--stay_count_];
        covered -= oldest.stretch.size();
        on_end(oldest);
    }
}

bool Follower::is_at(const Stay& stay) const {
    constexpr std::uint32_t kTicks = 3;
    return stay.ticks >= kTicks && tick_ - stay.last_tick < kTicks;
}

void Follower::forecast(const History& history, Bytes reach, const PhaseSet& phases, Forecast& into) const {
    into.count = 0;
    into.phases.reset();
    Precedents cursors = precedents_;
    std::array<Nanoseconds, cursors.visits.size()> moments{};
    for (std::size_t i = 0; i < cursors.count; ++i) {
        if (const Visit* precedent = history.at(cursors.visits[i])) moments[i] = precedent->began;
        cursors.visits[i] = first_alongside(history, cursors.visits[i]);
    }
    Bytes covered = 0;
    for (unsigned step = 0; step < kLongestWalk && phases.any(); ++step) {
        bool goes_on = false;
        for (std::size_t i = 0; i < cursors.count; ++i) {
            const Visit* visit = history.at(cursors.visits[i]);
            if (visit == nullptr) continue;
            goes_on = true;
            cursors.visits[i] = visit->after;
            if (visit->last_seen < moments[i] || !phases[visit->phase] || into.has(visit->stretch)) continue;
            into.stretches[into.count++] = visit->stretch;
            into.phases[visit->phase] = true;
            covered += visit->stretch.size();
            if (covered >= reach || into.count == into.stretches.size()) return;
        }
        if (!goes_on) return;
    }
}

bool Follower::check_foresight(const History& history, Range stretch, Bytes share) {
    const bool foreseen = kept_[0].has(stretch);
    since_kept_ += stretch.size();
    if (since_kept_ >= share / 6) {
        kept_[0] = kept_[1];
        forecast(history, share, ~PhaseSet(), kept_[1]);
        since_kept_ = 0;
    }
    return foreseen;
}

}  // namespace memplace::migrate
