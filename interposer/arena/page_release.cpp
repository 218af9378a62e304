// The half of PageHeap that takes spans back, and returns their pages to the kernel.

#include <algorithm>
#include <utility>

#include "interposer/arena/page_heap.h"
#include "interposer/arena/page_map.h"
#include "interposer/arena/stripes.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"

namespace memplace::arena {
namespace {

/// Every heap may keep this much idle, so that a program that frees and allocates in turn makes no system calls.
constexpr Bytes kIdleAllowance = 4 * kMiB;

}  // namespace

void PageHeap::give_back(Span& span) {
    const Bytes size = span.range.size();
    const bool reusable = !needs_untouched_pages(size, span.state);
    if (span.mappings > 0) undo_layout(backing_, span.range, std::exchange(span.mappings, 0));
    if (Warden* warden = backing_.warden()) {
        warden->on_returned(span.range);
    } else if (size >= kSmallestMappedByGlibc) {
        os::make_writable(span.range);
    }
    {
        const os::Lock lock(mutex_);
        if (size >= kSmallestMappedByGlibc && std::ranges::count(lately_freed_, size) == 0) {
            std::shift_right(lately_freed_.begin(), lately_freed_.end(), 1);
            lately_freed_[0] = size;
        }
        if (span.state == State::kSlab) PageMap::set_inner(span.range, nullptr);
        span.state = State::kLeaving;
        span.idle_since = os::coarse_now();
        if (reusable) table_.make_free(span, State::kIdle);
        count(0, size);
    }
    if (!reusable) release(span);
    trim();
}

/// A pool keeps what it has needed at once before, and a little for the gaps between its blocks. Where addresses are
/// limited, it leaves most of them to the rest of the program.
void PageHeap::trim() {
    const Bytes peak = peak_in_use();
    const Bytes spare = peak + peak / 16 - std::min(bytes_in_use(), peak);
    const Bytes pooled = backing_.placement().pool ? std::min(spare, address_limit_ / 8) : 0;
    const Bytes idle = idle_bytes();
    // Under a budget, idle pages are taken from other rules.
    const Bytes allowance = backing_.account() == nullptr
                                ? kIdleAllowance
                                : std::clamp(peak / 64, backing_.placement().tiering.cell, kIdleAllowance);
    if (idle > pooled + allowance) release_idle(idle - pooled - allowance / 2);
}

void PageHeap::forget_peak() {
    {
        const os::Lock lock(mutex_);
        peak_.store(bytes_in_use(), std::memory_order_relaxed);
    }
    trim();
}

Bytes PageHeap::release_idle(Bytes amount, Nanoseconds since) {
    const bool has_cells = backing_.account() != nullptr && !backing_.keeps_pages();
    const Bytes granule = has_cells ? backing_.placement().tiering.cell : backing_.granule();
    const auto is_due = [&](const Span& span) {
        return span.idle_since < since && !(backing_.keeps_pages() && span.range.interior(granule).empty());
    };
    Bytes released = 0;
    while (released < amount) {
        Span* leaving = nullptr;
        {
            const os::Lock lock(mutex_);
            Span* span = table_.reserve() ? table_.spans(State::kIdle).find(is_due) : nullptr;
            if (span == nullptr) break;
            // From the end, since blocks are cut from the start, and in whole huge pages.
            const Range range = span->range;
            const Bytes wanted = std::min(amount - released, range.size());
            const Address begin = round_down(range.end - wanted, granule) - (backing_.keeps_pages() ? granule : 0);
            leaving = &table_.cut(*span, {std::max(begin, range.begin), range.end});
            count(0, 0);
        }
        const Bytes gone = release(*leaving);
        if (gone == 0) break;
        released += gone;
    }
    return released;
}

/// Returns how much the kernel took. The rest becomes idle.
Bytes PageHeap::release(Span& leaving) {
    const Bytes size = leaving.range.size();
    const bool discarded = backing_.discard(leaving.range);
    if (discarded) backing_.vacate(leaving.range);
    const State state = discarded ? State::kClean : State::kIdle;
    Range range;
    Span* kept = nullptr;
    {
        // Each hole costs a mapping, so small runs keep their addresses unless those are scarce.
        const os::Lock lock(mutex_);
        Span& free = table_.make_free(leaving, state);
        const Range interior = free.range.interior(backing_.granule());
        const bool is_worth_it =
            !discarded || free.range.size() >= kSmallestMappedByGlibc || address_limit_ != kUnlimited;
        if (is_worth_it && !interior.empty() && table_.reserve()) {
            range = interior;
            kept = &table_.cut(free, range);
            // Outside lanes, any heap may get these addresses next, so the page map must forget them first.
            if (!is_in_lane(range.begin)) table_.drop(*std::exchange(kept, nullptr));
        }
        count(0, 0);
    }
    if (range.empty()) return discarded ? size : 0;
    if (!discarded) backing_.vacate(range);
    const bool unmapped = os::unmap_used(range) == 0;
    if (!discarded && !unmapped) backing_.occupy(range);
    const os::Lock lock(mutex_);
    if (kept == nullptr && !unmapped && table_.reserve()) kept = &table_.add(range);
    if (kept != nullptr) table_.make_free(*kept, unmapped ? State::kUnmapped : state);
    count(0, 0);
    return discarded ? size : unmapped ? range.size() : 0;
}

}  // namespace memplace::arena
