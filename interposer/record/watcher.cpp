#include "interposer/record/watcher.h"

#include "interposer/os/clock.h"

namespace memplace::record {
namespace {

History* history_of(const site::Site& site) {
    void* existing = site.history.load(std::memory_order_acquire);
    if (existing != nullptr) return static_cast<History*>(existing);
    auto* fresh = os::create<History>();
    return site.history.compare_exchange_strong(existing, fresh) ? fresh : static_cast<History*>(existing);
}

}  // namespace

Watcher::Watcher(Profile* profile, bool exact, Nanoseconds short_lifetime)
    : blocks_(exact ? 24 : 20), profile_(profile), short_lifetime_(short_lifetime) {}

void Watcher::watch(const void* block, Bytes size, const site::Site& site, float weight, bool teaches) {
    History* history = history_of(site);
    if (history == nullptr) return;
    Block watched{address_of(block), size, 0, history, profile_ == nullptr ? 0 : weight, teaches};
    {
        const os::Lock lock(history->mutex);
        if (watched.weight > 0 && history->profile != profile_) {
            history->profile = profile_;
            history->record = profile_->add_site(site);
        }
        if (history->record == nullptr) watched.weight = 0;
        watched.born = os::now();
        if (watched.weight > 0) profile_->count_birth(*history->record, watched);
        if (teaches) history->learner.on_birth(watched.born, short_lifetime_);
    }
    blocks_.insert(watched);
}

void Watcher::count_death(const Block& block) {
    History& history = *block.history;
    const os::Lock lock(history.mutex);
    const Nanoseconds now = os::now();
    if (block.weight > 0 && profile_ != nullptr && block.born >= profile_->started()) {
        profile_->count_death(*history.record, block, now);
    }
    if (block.teaches) history.learner.on_death(block.born, now, short_lifetime_);
}

}  // namespace memplace::record
