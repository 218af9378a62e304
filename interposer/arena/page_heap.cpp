#include "interposer/arena/page_heap.h"

#include <algorithm>
#include <utility>

#include "interposer/arena/evidence.h"
#include "interposer/arena/huge_pages.h"
#include "interposer/arena/lanes.h"
#include "interposer/arena/page_map.h"
#include "interposer/arena/promises.h"
#include "interposer/arena/stripes.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/support/metadata.h"

namespace memplace::arena {
namespace {

/// How large a span must be to hold the request, wherever it starts.
Bytes worst_case(const PageHeap::Request& request) {
    return request.size + request.alignment - os::page_size();
}

Range aligned_in(const Span& span, const PageHeap::Request& request) {
    const Address begin = round_up(span.range.begin + request.lead, request.alignment) - request.lead;
    return {begin, begin + request.size};
}

}  // namespace

PageHeap::PageHeap(const Backing& backing, std::optional<Node> home)
    : backing_(backing),
      home_(home),
      recycling_(backing.placement(), smallest_laid_out_alone(backing.placement()), backing.keeps_pages()) {}

PageHeap::Taken PageHeap::take(const Request& request) {
    Taken taken;
    Recycling::Grant grant;
    bool is_all_reused = false;
    {
        const Lock lock(mutex_);
        if (!table_.reserve()) return {};
        grant = recycling_.on_take(request.use, idle_bytes(), room_below_peak(), os::coarse_now());
        const Bytes idle_before = table_.idle_bytes();
        if (grant.source == Recycling::Source::kIdle) taken = reuse_idle(request);
        if (grant.source == Recycling::Source::kReserved) taken = reuse_reserved(request);
        const Bytes reused = idle_before - table_.idle_bytes();
        if (taken.span == nullptr) taken = take_clean(request);
        if (taken.span == nullptr) return {};

        Span& span = *taken.span;
        is_all_reused = reused == span.range.size();
        recycling_.note_reuse(reused);
        span.use = request.use;
        span.use.is_mapped = grant.is_mapped;
        span.use.is_recycled = reused > 0;
        span.use.is_spread = reused > 0 && grant.source == Recycling::Source::kReserved;
        span.state = request.use.requested == 0 ? State::kSlab : State::kBlock;
        if (span.state == State::kSlab) PageMap::set_inner(span.range, &span);
        count(span.use, span.range.size(), 0);
    }
    trim();
    Span& span = *taken.span;
    if (!is_all_reused) backing_.occupy(span.range);
    if (Protector* protector = backing_.protector()) protector->on_taken(span.range);
    if (span.state == State::kBlock || backing_.placement().is_weighted()) {
        span.mappings = lay_out(backing_, span.range, {taken.zero_from, span.range.end});
        if (backing_.placement().is_striped()) backing_.reassert(span.range);
    }
    // glibc writes its header there. Should advice split a mapping that has no page yet, the parts never join again.
    if (grant.is_mapped && !backing_.keeps_pages() && request.use.requested >= os::huge_page_size())
        *static_cast<volatile char*>(span.range.data()) = 0;
    if (!is_all_reused) choose_page_size(span, span.range, grant.is_trusted);
    if (grant.is_trusted && backing_.placement().has_huge_pages_where_dense()) begin_speculation(span.range);
    if (backing_.objects() == nullptr) return taken;
    span.object =
        backing_.objects()->insert({.range = span.range, .rule = backing_.rule(), .place = &backing_.placement()});
    if (span.object != nullptr) return taken;
    give_back(span);
    return {};
}

/// `fresh` is the part of the span that is new to its block.
void PageHeap::choose_page_size(Span& span, Range fresh, bool is_trusted) const {
    const plan::Placement& placement = backing_.placement();
    if (!placement.has_huge_pages_where_dense()) return;
    // Where the system gives huge pages to all, a block gets those that glibc's would.
    const bool is_as_glibcs =
        placement.huge_by_default &&
        (!placement.by_first_touch || span.use.requested >= kLeastExtentsToShareOut * os::huge_page_size());
    const bool takes_huge_faults = (is_trusted || is_as_glibcs) && !placement.is_striped();
    const Range block{fresh.begin + os::page_size(), span.range.begin + span.use.requested};
    if (takes_huge_faults && allow_huge_pages(block)) span.use.has_huge_faults = true;
    watch_extents(fresh);
}

PageHeap::Taken PageHeap::reuse_idle(const Request& request) {
    const FreeSpans& idle = table_.spans(State::kIdle);
    if (Span* span = idle.fit(worst_case(request))) {
        Span& part = table_.cut(*span, aligned_in(*span, request));
        return {&part, part.range.end};
    }
    // Blocks that grow from one use to the next would otherwise never meet their old pages.
    Span* largest = idle.find([](const Span&) { return true; });
    if (largest == nullptr || backing_.placement().is_striped()) return {};
    const Range wanted = aligned_in(*largest, request);
    if (wanted.begin >= largest->range.end || !has_room_after(*largest, wanted.end, true)) return {};
    Span& part = table_.cut(*largest, {wanted.begin, std::min(wanted.end, largest->range.end)});
    return {&part, extend(part, wanted.end)};
}

/// The site's threads share out a block of about the same size in about the same way.
PageHeap::Taken PageHeap::reuse_reserved(const Request& request) {
    Span* span =
        table_.spans(State::kReserved).find_sized(request.size, request.size + request.size / 8, [&](const Span& one) {
            return one.use.site == request.use.site && aligned_in(one, request).begin == one.range.begin;
        });
    return span == nullptr ? Taken{} : Taken{&table_.cut(*span, span->range), span->range.end};
}

PageHeap::Taken PageHeap::take_clean(const Request& request) {
    const Bytes needed = worst_case(request);
    const FreeSpans& clean = table_.spans(State::kClean);
    Span* span = clean.fit(needed);
    if (span == nullptr && map_more(needed))
        span = clean.find([&](const Span& one) { return one.range.size() >= needed; });
    if (span == nullptr) return {};
    Span& part = table_.cut(*span, aligned_in(*span, request));
    return {&part, part.range.begin};
}

/// Whether all from the span's end up to `end` is free and mapped. It maps what is not.
bool PageHeap::has_room_after(const Span& span, Address end, bool may_reuse) {
    for (const Span* last = &span; last->range.end < end;) {
        Span* next = table_.free_after(*last);
        if (next == nullptr || next->state == State::kReserved || (next->state == State::kIdle && !may_reuse))
            return false;
        if (next->state == State::kUnmapped) return next->range.end >= end && map_front(*next, end - next->range.begin);
        last = next;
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
    Protector* protector = backing_.protector();
    const Range lane = !lanes_work_ ? Range{} : protector != nullptr ? protector->claim_lane(size) : claim_lane(size);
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
    if (!prepared || !note_address_range(range, !is_mapped)) {
        if (is_mapped) os::unmap(range);
        return false;
    }
    if (is_mapped) PageMap::widen(range);
    table_.make_free(table_.add(range), state);
    return true;
}

bool PageHeap::note_address_range(Range range, bool is_lane) {
    for (const AddressRange& known : address_ranges_) {
        if (known.is_lane == is_lane && known.range.contains(range.begin) && range.end <= known.range.end) return true;
    }
    auto* address_range = metadata::create<AddressRange>(range, is_lane, nullptr);
    if (address_range == nullptr) return false;
    address_ranges_.add(*address_range);
    backing_.announce(range);
    return true;
}

bool PageHeap::is_in_lane(Address address) const {
    for (const AddressRange& address_range : address_ranges_) {
        if (address_range.range.contains(address)) return address_range.is_lane;
    }
    return false;
}

void PageHeap::for_each_address_range(Callback<Range> each) const {
    for (const AddressRange& address_range : address_ranges_) each(address_range.range);
}

bool PageHeap::resize(Span& block, Bytes size, Bytes requested) {
    const Range range = block.range;
    const bool grows = size > range.size();
    if (backing_.placement().is_striped() || (grows && block.mappings > 0)) return false;
    Span* surplus = nullptr;
    {
        const Lock lock(mutex_);
        if (!table_.reserve()) return false;
        if (grows) {
            if (!has_room_after(block, range.begin + size, recycling_.takes_any_pages(requested))) return false;
            const Bytes idle_before = table_.idle_bytes();
            extend(block, range.begin + size);
            recycling_.note_reuse(idle_before - table_.idle_bytes());
            count(block.use, 0, range.size());
            block.use.is_mapped |= recycling_.would_be_mapped(requested);
            count(block.use, size, 0);
        } else if (size < range.size()) {
            surplus = &table_.split(block, range.begin + size);
            surplus->state = State::kBlock;
            surplus->use = block.use;
            surplus->use.site = kNoSite;
        }
        if (std::max(requested, block.use.requested) >= kLargestMmapThreshold) block.use.site = kNoSite;
        block.use.requested = requested;
    }
    if (block.object != nullptr) backing_.objects()->resize(*block.object, block.range.end);
    if (surplus != nullptr) give_back(*surplus);
    if (!grows) return true;
    const Range added{range.end, block.range.end};
    if (Protector* protector = backing_.protector()) protector->on_taken(added);
    trim();
    backing_.occupy(added);
    choose_page_size(block, added, false);
    return true;
}

/// With a little for the gaps between blocks.
Bytes PageHeap::room_below_peak() const {
    const Bytes peak = peak_in_use();
    return peak + peak / 16 - std::min(bytes_in_use(), peak);
}

void PageHeap::count(const Use& use, Bytes taken, Bytes returned) {
    in_use_.store(bytes_in_use() + taken - returned, std::memory_order_relaxed);
    promises.add(taken - returned);
    if (use.is_mapped) mapped_.store(mapped_bytes() + taken - returned, std::memory_order_relaxed);
    peak_.store(std::max(peak_in_use(), bytes_in_use()), std::memory_order_relaxed);
    count_idle();
}

bool PageHeap::holds(Address address) const {
    for (const AddressRange& address_range : address_ranges_) {
        if (address_range.range.contains(address)) return true;
    }
    return false;
}

}  // namespace memplace::arena
