#include "interposer/arena/scavenger.h"

#include "interposer/arena/evidence.h"
#include "interposer/os/clock.h"
#include "interposer/os/proc.h"

namespace memplace::arena {
namespace {

constexpr Nanoseconds kLookInterval = 2 * kMillisecond;

}  // namespace

void Scavenger::tend(Bytes about_to_idle) {
    Bytes peaks = 0;
    for_each_heap(arenas_, [&](Heap& heap) {
        heap.finish_releases();
        peaks += heap.peak_in_use();
    });
    // The peak has to be seen while its pages are still in use.
    const bool at_new_peak = about_to_idle > 0 && peaks > kNegligibleIdle && peaks > peaks_seen_;
    if (!at_new_peak && totals.idle + about_to_idle <= kNegligibleIdle) return;
    const Nanoseconds now = os::now();
    if (!at_new_peak && now - last_look_ < kLookInterval) return;
    last_look_ = now;
    if (at_new_peak) peaks_seen_ = peaks;
    guard_peak(Caller::kProgram);
}

void Scavenger::guard_peak(Caller caller) {
    const TryLock lock(busy_);
    if (!lock || process_settings.keeps_all) return;
    const auto at_stake = [&] {
        Bytes idle = 0;
        for_each_heap(arenas_, [&](const Heap& heap) {
            // Reserved huge pages do not count as resident.
            if (!heap.backing().placement().has_reserved_pages()) idle += heap.idle_bytes();
        });
        return idle + totals.on_trust;
    };
    // The program may be taking or freeing a block meanwhile.
    const Bytes at_stake_before = at_stake();
    const Bytes resident = os::resident_bytes();
    most_needed_ = std::max(most_needed_, resident - std::min<Bytes>({resident, at_stake_before, at_stake()}));
    Bytes excess = resident - std::min(resident, most_needed_ + most_needed_ / 16 + kNegligibleIdle);
    for_each_heap(arenas_, [&](Heap& heap) {
        if (!heap.backing().placement().has_reserved_pages())
            excess -= std::min(excess, heap.release_idle(excess, caller));
    });
    if (excess > 0 && caller == Caller::kHelper) check_trust(true);
}

void Scavenger::check_trust(bool at_once) const {
    for_each_heap(arenas_, [&](const Heap& heap) {
        if (totals.on_trust > 0) check_speculation(heap, at_once);
    });
}

void Scavenger::release_unneeded() {
    if (process_settings.keeps_all) return;
    for_each_heap(arenas_, [](Heap& heap) { heap.release_idle(heap.take_unneeded(), Caller::kHelper); });
}

Bytes Scavenger::release(Bytes amount, Caller caller) {
    Bytes released = 0;
    for_each_heap(arenas_,
                  [&](Heap& heap) { released += heap.release_idle(amount - std::min(amount, released), caller); });
    return released;
}

}  // namespace memplace::arena
