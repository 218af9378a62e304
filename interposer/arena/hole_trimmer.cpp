#include "interposer/arena/hole_trimmer.h"

#include <malloc.h>

#include <utility>

#include "interposer/arena/glibc.h"
#include "interposer/arena/scavenger.h"
#include "interposer/os/clock.h"
#include "interposer/os/next_definition.h"
#include "interposer/os/proc.h"
#include "interposer/support/lock.h"

namespace memplace::arena {
namespace {

/// Unless more is placed than at the last look.
constexpr Nanoseconds kBetweenLooks = 4 * kMillisecond;
/// Trimming walks all free blocks. The next turn waits this many times as long as that has taken.
constexpr unsigned kRestAfterTrimming = 4;

constinit os::NextDefinition<struct mallinfo()> next_mallinfo{"mallinfo"};
constinit os::NextDefinition<int(std::size_t)> next_malloc_trim{"malloc_trim"};

}  // namespace

HoleTrimmer::HoleTrimmer(std::span<Arena* const> arenas) : arenas_(arenas) {
    next_mallinfo.get();
    next_malloc_trim.get();
}

void HoleTrimmer::look(Bytes placed) {
    const Nanoseconds now = os::coarse_now();
    if (placed <= placed_at_look_.load() + kNegligible / 2 && now < next_look_.load()) return;
    const TryLock lock(is_looking_);
    if (!lock) return;
    const Bytes growth = placed - std::min<Bytes>(placed, lowest_.exchange(placed));
    placed_since_trim_ += growth;
    placed_at_look_ = placed;
    next_look_ = now + kBetweenLooks;
    if (process_settings.never_trims || now < next_trim_) return;
    if (os::resident_bytes() + growth <= most_needed_ + most_needed_ / 16 + kNegligible) return;

    const Nanoseconds began = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    trim(std::exchange(placed_since_trim_, Bytes{0}) >= kNegligible / 2);
    next_trim_ = now + kRestAfterTrimming * (os::read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
    most_needed_ = std::max(most_needed_, os::resident_bytes());
}

void HoleTrimmer::trim(bool has_placed_more) {
    const os::KeepErrno keep;
    // Older versions of glibc have only this function, whose count wraps round at 4 GiB.
    if (has_placed_more && static_cast<unsigned>(next_mallinfo().fordblks) >= kNegligible) next_malloc_trim(0);
    if (totals.freed_into_slabs < kNegligible) return;
    for_each_heap(arenas_, [](Heap& heap) { heap.slabs.discard_holes(); });
    totals.freed_into_slabs = 0;
}

}  // namespace memplace::arena
