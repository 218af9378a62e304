#include "interposer/features/profile/watcher.h"

#include "interposer/arena/arena.h"
#include "interposer/features/profile/sampler.h"
#include "interposer/features/profile/survey.h"
#include "interposer/os/clock.h"

namespace memplace::record {
namespace {

History* history_of(const site::Site& site) {
    void* existing = site.history.load(std::memory_order_acquire);
    if (existing != nullptr) return static_cast<History*>(existing);
    auto* fresh = metadata::create<History>();
    return site.history.compare_exchange_strong(existing, fresh) ? fresh : static_cast<History*>(existing);
}

/// Null if the profile cannot take the site. The caller holds the history's lock.
SiteCounts* counts_of(History& history, Profile& profile, const site::Site& site) {
    if (history.site_counts != nullptr && &history.site_counts->profile() == &profile) return history.site_counts;
    const Stored<format::SiteRecord> stored = profile.add_site(site);
    SiteCounts* site_counts = stored ? metadata::create<SiteCounts>(profile, stored) : nullptr;
    if (site_counts != nullptr) history.site_counts = site_counts;
    return site_counts;
}

}  // namespace

Watcher::Watcher(Profile* profile, bool exact, Nanoseconds short_lifetime)
    : blocks_(exact ? 24 : 20), short_lifetime_(short_lifetime) {
    switch_to(profile);
    pace::listen(*this);
    if (profile_ != nullptr && object::Index::of_process() != nullptr)
        recorder_ = metadata::create<ObjectRecorder>(*this);
}

void Watcher::switch_to(Profile* profile) {
    stages_ = profile == nullptr ? nullptr : metadata::create<Stages>(*profile);
    inspector_ = stages_ == nullptr ? nullptr : metadata::create<Inspector>(*profile);
    profile_ = inspector_ == nullptr ? nullptr : profile;
    objects_ = nullptr;
    if (recorder_ != nullptr) recorder_->start_again();
    next_survey_ = os::now() + 50 * kMillisecond;
}

bool Watcher::is_recorded(const Block& block) const {
    return block.weight > 0 && profile_ != nullptr && block.born >= profile_->started();
}

Nanoseconds Watcher::short_life_at(Nanoseconds now) const {
    return pace::iteration() == 0 ? short_lifetime_ : now - std::min(pace::iteration_began(), now);
}

void Watcher::watch(const void* block, Bytes size, const site::Site& site, float weight, bool teaches,
                    plan::Source source) {
    History* history = history_of(site);
    if (history == nullptr) return;
    Block watched{address_of(block), size, 0, history, weight, teaches, source == plan::Source::kHeap};
    {
        const Lock lock(history->mutex);
        SiteCounts* site_counts = weight > 0 && profile_ != nullptr ? counts_of(*history, *profile_, site) : nullptr;
        if (site_counts == nullptr) watched.weight = 0;
        watched.born = os::now();
        if (site_counts != nullptr) {
            site_counts->count_birth(watched);
            watched.inspected = inspector_->begin({watched.address, watched.address + size}, site_counts->pages(),
                                                  site_counts->live_bytes());
        }
        if (teaches) history->learner.on_birth(watched.born, short_life_at(watched.born));
    }
    if (watched.weight > 0) note_event(watched, false, watched.born);
    if (watched.weight > 0 && objects_ != nullptr) {
        object::Object object{.range = {watched.address, watched.address + size},
                              .level = object::Level::kBlock,
                              .source = source,
                              .site = &site,
                              .born = watched.born,
                              .weight = weight};
        if (const arena::Span* span = arena::PageMap::owner_of(block)) {
            object.rule = span->heap->backing().rule();
            object.place = &span->heap->backing().placement();
        }
        watched.object = objects_->insert(object);
    }
    blocks_.insert(watched);
}

std::optional<Block> Watcher::detach(const void* block) {
    std::optional<Block> watched = blocks_.take(address_of(block));
    if (watched && watched->size >= kMiB && watched->is_heap && recorder_ != nullptr) recorder_->survey_if_grown();
    if (watched && watched->inspected != nullptr && is_recorded(*watched))
        Inspector::end(*std::exchange(watched->inspected, nullptr));
    if (watched && watched->size >= kPeriod / 2 && is_recorded(*watched) && profile_->is_of_rank())
        fingerprint(*watched, *watched->history->site_counts, os::now());
    return watched;
}

void Watcher::count_death(const Block& block) {
    if (block.object != nullptr && objects_ != nullptr) objects_->remove(*block.object);
    History& history = *block.history;
    Nanoseconds now = 0;
    {
        const Lock lock(history.mutex);
        now = os::now();
        if (is_recorded(block)) history.site_counts->count_death(block, now);
        if (block.teaches) history.learner.on_death(block.born, now, short_life_at(now));
    }
    if (is_recorded(block)) note_event(block, true, now);
}

void Watcher::note_event(const Block& block, bool is_death, Nanoseconds now) {
    if (const Series* series = block.history->site_counts->series_of(block))
        stages_->on_event(series->stored(), is_death, now);
    survey_if_due(now);
}

void Watcher::survey_if_due(Nanoseconds now) {
    Nanoseconds due = next_survey_.load(std::memory_order_relaxed);
    if (now < due) return;
    const Nanoseconds pause = std::clamp((now - profile_->started()) / 4, 50 * kMillisecond, 60 * kSecond);
    if (!next_survey_.compare_exchange_strong(due, now + pause)) return;
    survey_process(*profile_);
    inspector_->inspect_some(now);
    if (recorder_ != nullptr) recorder_->survey_if_grown();
}

void Watcher::on_iteration(pace::Source source) {
    if (stages_ == nullptr) return;
    stages_->on_iteration(source);
    survey_if_due(pace::iteration_began());
}

void Watcher::on_phase(pace::Phase ended, pace::Source source) {
    if (stages_ != nullptr) stages_->on_phase(ended, source);
}

void Watcher::finish() {
    if (profile_ == nullptr) return;
    stages_->finish();
    inspector_->finish();
    if (recorder_ != nullptr) recorder_->finish();
    survey_process(*profile_);
    if (const Nanoseconds now = os::now(); profile_->is_of_rank() && profile_->is_open()) {
        blocks_.for_each([&](const Block& block) {
            if (is_recorded(block)) fingerprint(block, *block.history->site_counts, now);
        });
    }
    profile_->finish();
}

}  // namespace memplace::record
