#include "interposer/arena/pool_keeper.h"

#include "interposer/os/clock.h"
#include "interposer/os/proc.h"

namespace memplace::arena {
namespace {

constexpr Bytes kNegligible = 8 * kMiB;
constexpr Nanoseconds kLookInterval = 2 * kMillisecond;
constexpr Nanoseconds kLongestIdle = 10 * kSecond;

}  // namespace

template <typename Each>
void PoolKeeper::for_each_pool(const Each& each) const {
    for (const Arena* arena : arenas_) {
        if (arena == nullptr || !arena->backing().placement().pool) continue;
        for (Heap& heap : arena->heaps()) each(heap);
    }
}

void PoolKeeper::tend(Bytes about_to_idle) {
    Bytes idle = 0;
    Bytes peaks = 0;
    for_each_pool([&](const Heap& heap) {
        // Reserved huge pages are not counted as resident.
        if (!heap.backing().has_reserved_pages()) idle += heap.idle_bytes();
        peaks += heap.peak_in_use();
    });
    if (peaks <= kNegligible) return;
    const os::TryLock lock(busy_);
    if (!lock) return;

    const Nanoseconds now = os::now();
    const bool at_new_peak = about_to_idle > 0 && peaks > pool_peaks_seen_;
    if (at_new_peak || (idle + about_to_idle > kNegligible && now - last_look_ >= kLookInterval)) {
        last_look_ = now;
        if (at_new_peak) pool_peaks_seen_ = peaks;
        const Bytes resident = os::resident_bytes();
        most_needed_ = std::max(most_needed_, resident - std::min(resident, idle));
        Bytes excess = resident - std::min(resident, most_needed_ + most_needed_ / 16 + kNegligible);
        for_each_pool([&](Heap& heap) { excess -= std::min(excess, heap.release_idle(excess)); });
    }
    if (now - last_ageing_ >= kSecond && now > kLongestIdle) {
        last_ageing_ = now;
        for_each_pool([&](Heap& heap) { heap.release_idle(kUnlimited, now - kLongestIdle); });
    }
}

}  // namespace memplace::arena
