#include "interposer/arena/page_heap.h"

#include <algorithm>
#include <utility>

#include "interposer/arena/lanes.h"
#include "interposer/arena/page_map.h"
#include "interposer/arena/stripes.h"
#include "interposer/os/memory.h"
#include "interposer/os/metadata.h"

namespace memplace::arena {
namespace {

/// Where first touch decides the node, smaller blocks may get pages that a thread of the same node has used.
constexpr Bytes kSmallestFirstTouched = 256 * kKiB;

/// How large a span must be to hold the block, wherever it starts.
Bytes worst_case(Bytes size, Bytes alignment) {
    return size + alignment - os::page_size();
}

Range aligned_in(const Span& span, Bytes size, Bytes alignment) {
    const Address begin = round_up(span.range.begin, alignment);
    return {begin, begin + size};
}

}  // namespace

PageHeap::PageHeap(const Backing& backing)
    : backing_(backing), smallest_untouched_(smallest_laid_out_alone(backing.placement())) {
    const plan::Placement& placement = backing.placement();
    if (placement.by_first_touch && !placement.pool && !backing.keeps_pages())
        smallest_untouched_ = kSmallestFirstTouched;
}

PageHeap::Taken PageHeap::take(Bytes size, Bytes alignment, State use) {
    Taken taken;
    {
        const os::Lock lock(mutex_);
        if (!table_.reserve()) return {};
        if (may_reuse(size, use)) taken = reuse_idle(size, alignment);
        if (taken.span == nullptr) taken = take_clean(size, alignment);
        if (taken.span == nullptr) return {};
        taken.span->state = use;
        if (use == State::kSlab) PageMap::set_inner(taken.span->range, taken.span);
        count(size, 0);
    }
    trim();
    const Range range = taken.span->range;
    if (!taken.is_all_reused) backing_.occupy(range);
    if (Warden* warden = backing_.warden()) warden->on_taken(range);
    if (use == State::kBlock || backing_.placement().striping == plan::Striping::kWeighted) {
        taken.span->mappings = lay_out(backing_, range, {taken.zero_from, range.end});
        if (backing_.placement().striping != plan::Striping::kNone) backing_.reassert(range);
    }
    return taken;
}

bool PageHeap::may_reuse(Bytes size, State use) const {
    if (needs_untouched_pages(size, use)) return false;
    if (size < kSmallestMappedByGlibc || !backing_.placement().by_first_touch) return true;
    // The program counts on first touch here. A temporary that recurs is used alike each time, but another array is
    // not.
    return std::ranges::any_of(lately_freed_,
                               [&](Bytes freed) { return size <= freed + freed / 8 && freed <= size + size / 8; });
}

PageHeap::Taken PageHeap::reuse_idle(Bytes size, Bytes alignment) {
    const FreeSpans& idle = table_.spans(State::kIdle);
    if (Span* span = idle.fit(worst_case(size, alignment))) {
        Span& part = table_.cut(*span, aligned_in(*span, size, alignment));
        return {&part, part.range.end, true};
    }
    // Blocks that grow from one use to the next would otherwise never meet their old pages.
    Span* largest = idle.find([](const Span&) { return true; });
    if (largest == nullptr || backing_.placement().striping != plan::Striping::kNone) return {};
    const Range wanted = aligned_in(*largest, size, alignment);
    if (wanted.begin >= largest->range.end || !has_room_after(*largest, wanted.end)) return {};
    Span& part = table_.cut(*largest, {wanted.begin, std::min(wanted.end, largest->range.end)});
    return {&part, extend(part, wanted.end)};
}

PageHeap::Taken PageHeap::take_clean(Bytes size, Bytes alignment) {
    const Bytes needed = worst_case(size, alignment);
    const FreeSpans& clean = table_.spans(State::kClean);
    Span* span = clean.fit(needed);
    if (span == nullptr && map_more(needed))
        span = clean.find([&](const Span& one) { return one.range.size() >= needed; });
    if (span == nullptr) return {};
    Span& part = table_.cut(*span, aligned_in(*span, size, alignment));
    return {&part, part.range.begin};
}

/// Whether all from the span's end up to `end` is free and mapped. It maps what is not.
bool PageHeap::has_room_after(const Span& span, Address end) {
    for (const Span* last = &span; last->range.end < end;) {
        Span* next = table_.free_after(*last);
        if (next == nullptr) return false;
        if (next->state != State::kUnmapped) {
            last = next;
        } else if (next->range.end < end || !map_front(*next, end - next->range.begin)) {
            return false;
        } else {
            return true;
        }
    }
    return true;
}

/// Returns the address from which the span holds only zeroes.
Address PageHeap::extend(Span& span, Address end) {
    Address zero_from = span.range.end;
    while (span.range.end < end) {
        Span& next = *table_.free_after(span);
        const Range part{next.range.begin, std::min(next.range.end, end)};
        if (next.state == State::kIdle) zero_from = part.end;
        table_.join(span, table_.cut(next, part));
    }
    return zero_from;
}

/// Adds at least `size` clean bytes in one piece.
bool PageHeap::map_more(Bytes size) {
    size = round_up(size, backing_.granule());
    const FreeSpans& unmapped = table_.spans(State::kUnmapped);
    if (Span* span = unmapped.fit(size))
        return map_front(*span, size) || table_.spans(State::kClean).fit(size) != nullptr;
    // Lanes are claimed for good, so a request that the kernel refuses must not use any up.
    const Range trial = os::map(size);
    os::unmap(trial);
    if (trial.empty()) return false;
    Warden* warden = backing_.warden();
    const Range lane = !lanes_work_ ? Range{} : warden != nullptr ? warden->claim_lane(size) : claim_lane(size);
    if (!lane.empty() && annex(lane, State::kUnmapped)) return map_more(size);
    return annex(backing_.map(size, 0), State::kClean);
}

/// If the addresses turn out to be taken, it gives them all up, keeps the memory that it got instead, and fails.
bool PageHeap::map_front(Span& unmapped, Bytes size) {
    const Range wanted{unmapped.range.begin, unmapped.range.begin + round_up(size, backing_.granule())};
    const Range got = backing_.map(wanted.size(), wanted.begin);
    if (got.empty()) return false;
    if (got != wanted) {
        lanes_work_ = false;
        table_.drop(table_.cut(unmapped, unmapped.range));
        annex(got, State::kClean);
        return false;
    }
    if (!PageMap::prepare({got.begin, got.end + PageMap::kPage})) {
        os::unmap(got);
        return false;
    }
    PageMap::widen(got);
    table_.make_free(table_.cut(unmapped, got), State::kClean);
    return true;
}

bool PageHeap::annex(Range range, State state) {
    if (range.empty()) return false;
    const bool is_mapped = state == State::kClean;
    const bool prepared =
        is_mapped ? PageMap::prepare(range)
                  : PageMap::prepare({range.begin, range.begin + 1}) && PageMap::prepare({range.end - 1, range.end});
    if (!prepared || !note_territory(range, !is_mapped)) {
        if (is_mapped) os::unmap(range);
        return false;
    }
    if (is_mapped) PageMap::widen(range);
    table_.make_free(table_.add(range), state);
    return true;
}

bool PageHeap::note_territory(Range range, bool is_lane) {
    for (const Territory& known : territories_) {
        if (known.is_lane == is_lane && known.range.contains(range.begin) && range.end <= known.range.end) return true;
    }
    auto* territory = os::create<Territory>(range, is_lane, nullptr);
    if (territory == nullptr) return false;
    territories_.add(*territory);
    backing_.announce(range);
    return true;
}

bool PageHeap::is_in_lane(Address address) const {
    for (const Territory& territory : territories_) {
        if (territory.range.contains(address)) return territory.is_lane;
    }
    return false;
}

bool PageHeap::resize(Span& block, Bytes size) {
    const Range range = block.range;
    if (size == range.size()) return true;
    if (backing_.placement().striping != plan::Striping::kNone) return false;
    Span* surplus = nullptr;
    {
        const os::Lock lock(mutex_);
        if (!table_.reserve()) return false;
        if (size < range.size()) {
            surplus = &table_.split(block, range.begin + size);
            surplus->state = State::kBlock;
        } else {
            const Span* next = table_.free_after(block);
            const bool would_reuse = next != nullptr && next->state == State::kIdle;
            if ((would_reuse && needs_untouched_pages(size, State::kBlock)) ||
                !has_room_after(block, range.begin + size))
                return false;
            extend(block, range.begin + size);
            count(size - range.size(), 0);
        }
    }
    if (surplus != nullptr) {
        give_back(*surplus);
    } else if (Warden* warden = backing_.warden()) {
        warden->on_taken({range.end, block.range.end});
    }
    trim();
    if (size > range.size()) backing_.occupy({range.end, block.range.end});
    return true;
}

void PageHeap::count(Bytes taken, Bytes returned) {
    in_use_.store(bytes_in_use() + taken - returned, std::memory_order_relaxed);
    peak_.store(std::max(peak_in_use(), bytes_in_use()), std::memory_order_relaxed);
    idle_.store(table_.spans(State::kIdle).bytes(), std::memory_order_relaxed);
}

bool PageHeap::holds(Address address) const {
    for (const Territory& territory : territories_) {
        if (territory.range.contains(address)) return true;
    }
    return false;
}

}  // namespace memplace::arena
