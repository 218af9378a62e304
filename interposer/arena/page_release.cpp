// The half of PageHeap that takes spans back, and returns their pages to the kernel.

#include <algorithm>
#include <utility>

#include "interposer/arena/evidence.h"
#include "interposer/arena/huge_pages.h"
#include "interposer/arena/page_heap.h"
#include "interposer/arena/page_map.h"
#include "interposer/arena/stripes.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"

namespace memplace::arena {
namespace {

/// Every heap may keep this much idle, so that a program that frees and allocates in turn makes no system calls.
constexpr Bytes kIdleAllowance = 4 * kMiB;

bool is_altered(Range range) {
    return PageMap::is_marked(range, PageMap::Mark::kProtected) || PageMap::is_marked(range, PageMap::Mark::kAdvised);
}

}  // namespace

bool PageHeap::is_plain(const Span& block) const {
    return !block.use.is_mapped && takes_any_pages(block.use.requested) && block.mappings == 0 &&
           !is_altered(block.range);
}

/// Takes back what was done to the span for its block. Returns whether it is then like the rest of the heap.
bool PageHeap::undo_use(Span& span) const {
    const Range range = span.range;
    if (span.mappings > 0) undo_layout(backing_, range, std::exchange(span.mappings, 0));
    if (totals.on_trust > 0 && span.use.is_mapped) end_speculation(range);
    if (span.use.has_huge_faults) withdraw_huge_pages(range);
    if (Protector* protector = backing_.protector()) {
        protector->on_returned(range);
        if (backing_.placement().replicate) return !is_altered(range);
    }
    if (process_settings.keeps_all) return true;
    if (is_altered(range)) return false;
    if (span.use.requested < kLargestMmapThreshold || !backing_.placement().pool) return true;

    // The program counts on these going with the block, however it has made its calls.
    if (PageMap::is_marked(range, PageMap::Mark::kWantsHugePages)) {
        backing_.advise(range);
        PageMap::unmark(range, PageMap::Mark::kWantsHugePages);
    }
    if (!backing_.keeps_pages()) return is_one_mapping({range.begin, range.end - os::page_size()});
    os::make_writable(range);
    return true;
}

void PageHeap::give_back(Span& span) {
    const Range range = span.range;
    const Use use = span.use;
    if (span.object != nullptr) backing_.objects()->remove(*std::exchange(span.object, nullptr));
    const bool is_unaltered = undo_use(span);
    std::optional<Evidence> evidence;
    if (is_unaltered && span.block != 0 && recycling_.wants_evidence(use)) evidence = examine(span, home_);
    // glibc would unmap it now. Should its pages go later, no network card must be holding them.
    if (use.is_mapped && evidence && use.requested >= kLargestMmapThreshold) os::announce_release(range);
    PageMap::end_block(span);

    using Fate = Recycling::Fate;
    Fate fate = Fate::kRelease;
    {
        const Lock lock(mutex_);
        fate = recycling_.on_free(use, range.size(), evidence, idle_bytes(), os::coarse_now());
        if (!is_unaltered) fate = Fate::kRelease;
        if (span.state == State::kSlab) PageMap::set_inner(range, nullptr);
        span.state = State::kLeaving;
        if (fate != Fate::kRelease) table_.make_free(span, fate == Fate::kIdle ? State::kIdle : State::kReserved);
        count(use, 0, range.size());
    }
    if (fate == Fate::kRelease) release(span, !is_unaltered || use.is_mapped);
    trim();
}

void PageHeap::count_idle() {
    const Bytes idle = table_.idle_bytes();
    if (idle != idle_bytes()) totals.idle += idle - idle_bytes();
    idle_.store(idle, std::memory_order_relaxed);
    least_idle_ = std::min(least_idle_, idle);

    const Bytes pooled = std::min(recycling_.earned(), room_below_peak());  // no more than it has needed at once
    Bytes kept = pooled + std::max(kIdleAllowance, recycling_.allowance());
    // Under a budget, idle pages are taken from other rules.
    if (backing_.quota() != nullptr)
        kept = pooled + std::clamp(peak_in_use() / 64, backing_.placement().tiering.cell, kIdleAllowance);
    if (backing_.placement().replicate) kept = kIdleAllowance;
    kept = std::min(kept, std::max<Bytes>(kIdleAllowance, process_settings.address_limit / 64));
    worth_keeping_.store(process_settings.keeps_all ? kUnlimited : kept, std::memory_order_relaxed);
}

void PageHeap::trim() {
    const Bytes idle = idle_bytes();
    const Bytes kept = worth_keeping_.load(std::memory_order_relaxed);
    if (idle > kept) release_idle(idle - kept + std::min(kept, kIdleAllowance) / 2);
}

void PageHeap::forget_peak() {
    {
        const Lock lock(mutex_);
        peak_.store(bytes_in_use(), std::memory_order_relaxed);
        count_idle();
    }
    trim();
}

Bytes PageHeap::take_unneeded() {
    const Lock lock(mutex_);
    return std::exchange(least_idle_, idle_bytes());
}

/// Null if nothing more can go.
Span* PageHeap::cut_idle(Bytes amount) {
    const bool has_cells = backing_.quota() != nullptr && !backing_.keeps_pages();
    const Bytes granule = has_cells ? backing_.placement().tiering.cell : backing_.granule();
    const auto can_go = [&](const Span& span) {
        return !backing_.keeps_pages() || !span.range.interior(granule).empty();
    };
    const Lock lock(mutex_);
    if (!table_.reserve()) return nullptr;
    Span* span = table_.spans(State::kIdle).find(can_go);
    if (span == nullptr) span = table_.spans(State::kReserved).find(can_go);
    if (span == nullptr) return nullptr;
    // From the end, since blocks are cut from the start, and in whole huge pages.
    const Range range = span->range;
    const Bytes wanted = span->state == State::kReserved ? range.size() : std::min(amount, range.size());
    const Address begin = round_down(range.end - wanted, granule) - (backing_.keeps_pages() ? granule : Bytes{0});
    Span& leaving = table_.cut(*span, {std::max(begin, range.begin), range.end});
    count_idle();
    return &leaving;
}

Bytes PageHeap::release_idle(Bytes amount, Caller caller) {
    Bytes released = 0;
    while (released < amount) {
        Span* leaving = cut_idle(amount - released);
        if (leaving == nullptr) break;
        if (caller == Caller::kProgram) {
            const Bytes gone = release(*leaving);
            if (gone == 0) break;
            released += gone;
            continue;
        }
        released += leaving->range.size();
        withdraw_huge_pages(leaving->range);
        backing_.discard_unannounced(leaving->range);
        const Lock lock(mutex_);
        unannounced_.push(*leaving);
        has_unannounced_ = true;
    }
    return released;
}

void PageHeap::finish_releases() {
    while (has_unannounced_.load(std::memory_order_relaxed)) {
        Span* leaving = nullptr;
        {
            const Lock lock(mutex_);
            leaving = unannounced_.front();
            if (leaving != nullptr) unannounced_.erase(*leaving);
            has_unannounced_ = unannounced_.front() != nullptr;
        }
        if (leaving != nullptr) release(*leaving);
    }
}

/// Returns how much the kernel took. The rest becomes idle. With `renews`, the range gets a new mapping.
Bytes PageHeap::release(Span& leaving, bool renews) {
    const Range range = leaving.range;
    withdraw_huge_pages(range);
    renews |= PageMap::is_marked(range, PageMap::Mark::kWantsHugePages);
    const Backing::Outcome outcome = renews ? backing_.renew(range) : backing_.discard(range);
    PageMap::unmark_all(range);
    const bool is_empty = outcome != Backing::Outcome::kKept;
    if (is_empty) backing_.vacate(range);
    if (outcome == Backing::Outcome::kLost) return range.size();  // the span stays out of use

    const State state = is_empty ? State::kClean : State::kIdle;
    Span* unmapping = nullptr;
    {
        // Each hole costs a mapping, so small runs keep their addresses unless those are scarce.
        const Lock lock(mutex_);
        Span& free = table_.make_free(leaving, state);
        if (!is_empty || free.range.size() >= kLargestMmapThreshold || process_settings.are_addresses_scarce())
            unmapping = cut_to_unmap(free);
        count_idle();
    }
    const Bytes size = unmapping == nullptr ? Bytes{0} : unmapping->range.size();
    const bool is_unmapped = unmapping != nullptr && unmap(*unmapping, state);
    return is_empty ? range.size() : is_unmapped ? size : Bytes{0};
}

void PageHeap::unmap_free() {
    const auto can_go = [&](const Span& span) { return !span.range.interior(backing_.granule()).empty(); };
    for (Span* leaving = nullptr;;) {
        {
            const Lock lock(mutex_);
            Span* free = table_.spans(State::kClean).find(can_go);
            leaving = free == nullptr ? nullptr : cut_to_unmap(*free);
            count_idle();
        }
        if (leaving == nullptr || !unmap(*leaving, State::kClean)) return;
    }
}

/// Null if the span has no whole granule.
Span* PageHeap::cut_to_unmap(Span& free) {
    const Range interior = free.range.interior(backing_.granule());
    if (interior.empty() || !table_.reserve()) return nullptr;
    Span& leaving = table_.cut(free, interior);
    // Outside lanes, any heap may get these addresses next, so the page map must forget them first.
    if (!is_in_lane(interior.begin)) PageMap::set_ends(interior, nullptr);
    return &leaving;
}

/// If that fails, the span is free again, in the state `otherwise`.
bool PageHeap::unmap(Span& leaving, State otherwise) {
    const Range range = leaving.range;
    if (otherwise == State::kIdle) backing_.vacate(range);
    forget_extents(range);
    const bool is_unmapped = os::unmap_used(range) == 0;
    if (otherwise == State::kIdle && !is_unmapped) backing_.occupy(range);
    const Lock lock(mutex_);
    if (is_unmapped && !is_in_lane(range.begin)) {
        table_.recycle(leaving);
    } else {
        PageMap::set_ends(range, &leaving);
        table_.make_free(leaving, is_unmapped ? State::kUnmapped : otherwise);
    }
    count_idle();
    return is_unmapped;
}

}  // namespace memplace::arena
