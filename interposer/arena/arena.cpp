#include "interposer/arena/arena.h"

#include <bit>

#include "interposer/arena/huge_pages.h"
#include "interposer/arena/stripes.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_state.h"
#include "interposer/support/metadata.h"
#include "policy/base/hash.h"

namespace memplace::arena {
namespace {

/// Beyond this, sums of sizes could overflow, and the next allocator gives the program its usual error.
constexpr Bytes kLargestRequest = 32 * kTiB;

SiteKey site_of(const Request& request) {
    const Hash hash = Hash().add(request.caller).add(static_cast<Address>(std::bit_width<std::uint64_t>(request.size)));
    return request.caller == 0 ? kNoSite : static_cast<SiteKey>(hash.value() >> 32) | 1U << 31;
}

/// Copies into pages that nobody has touched, and leaves alone those that would get only zeroes. The old pages go as
/// they are copied, so the peak stays as low as if they had been remapped.
void copy_sparsely(Address to, Range from, const Backing& source) {
    constexpr Bytes kDiscardedAtOnce = 8 * kMiB;
    const Bytes page = os::page_size();
    Address discarded_to = round_up(from.begin, page);
    for (Address begin = from.begin; begin < from.end;) {
        const Address end = std::min(round_up(begin + 1, page), from.end);
        if (end - begin < page || !is_zero({begin, end}))
            std::memcpy(reinterpret_cast<void*>(to + begin - from.begin), reinterpret_cast<void*>(begin), end - begin);
        begin = end;
        if (begin < discarded_to + kDiscardedAtOnce) continue;
        source.discard({discarded_to, discarded_to + kDiscardedAtOnce});
        discarded_to += kDiscardedAtOnce;
    }
}

}  // namespace

bool Arena::choose_heap(ThreadCache& cache) {
    const os::KeepErrno keep;
    const int cpu = os::current_cpu();
    std::optional<Node> home;
    if (heap_for_each_node_) home = backing_.placement().is_bound() ? os::current_node() : os::first_touch_node();
    Heap* heap = heap_of(home);
    if (heap != nullptr) cache.serve(*heap, cpu, !heap_for_each_node_);
    return heap != nullptr;
}

Heap* Arena::heap_of(std::optional<Node> home) {
    const Lock lock(adding_);
    for (Heap& heap : heaps_) {
        if (heap.home() == home && heap.hoard == nullptr) return &heap;
    }
    auto* heap = metadata::create<Heap>(backing_, home);
    if (heap != nullptr) heaps_.add(*heap);
    return heap;
}

Hoard* Arena::hoard_of(const site::Site& site) {
    constexpr unsigned kMostHoards = 32;
    const Lock lock(adding_);
    for (const Heap& heap : heaps_) {
        if (heap.hoard != nullptr && heap.hoard->site().id == site.id) return heap.hoard;
    }
    Hoard* hoard = hoards_ < kMostHoards ? metadata::create<Hoard>(backing_, site) : nullptr;
    if (hoard == nullptr) return nullptr;
    ++hoards_;
    heaps_.add(hoard->heap());
    return hoard;
}

void* Arena::allocate_large(Request request, ThreadCache& cache) const {
    if (request.size > kLargestRequest || request.alignment > kLargestRequest) return nullptr;
    const plan::Placement& placement = backing_.placement();
    request.size = std::max<Bytes>(request.size, 1);
    // A granule migrates or is sealed whole, so two large blocks should not share one.
    if (placement.moves_in_granules() && request.size >= backing_.granule())
        request.alignment = std::max(request.alignment, backing_.granule());
    // Slack would take a further page of the reserved pool, which the user has counted out.
    if (placement.has_reserved_pages() && request.size % backing_.granule() == 0)
        return allocate_span(request, {request.size, 0}, *cache.heap());
    // Processes share replicated pages that are equal, so there a block always starts at the same offset.
    const Bytes turn = placement.replicate ? Bytes{0} : cache.next_turn();
    return allocate_span(request, lay_out_block(request.size, request.alignment, os::page_size(), turn), *cache.heap());
}

void* Arena::allocate_span(const Request& request, BlockLayout layout, Heap& heap) const {
    const Bytes page = os::page_size();
    const Use use{.requested = request.size, .site = site_of(request), .is_zeroed = request.zeroed};
    PageHeap::Taken taken;
    if (layout.size <= BlockCache::kLargest && request.alignment <= page && heap.takes_any_pages(request.size)) {
        if (Span* cached = heap.cache.take(layout.size)) {
            taken = {cached, cached->range.end};
            cached->use = use;
            cached->use.is_recycled = true;
        }
    }
    const PageHeap::Request pages{layout.size, std::max(request.alignment, page), round_down(layout.offset, page), use};
    if (taken.span == nullptr) taken = heap.take(pages);
    if (taken.span == nullptr && heap.release_idle(kUnlimited) > 0) taken = heap.take(pages);
    if (taken.span == nullptr) return nullptr;

    Span& span = *taken.span;
    PageMap::begin_block(span, span.range.begin + layout.offset);
    if (span.object != nullptr) {
        span.object->site = request.site;
        span.object->block = span.block;
    }
    Range cleared{span.block, std::min(taken.zero_from, span.block + (request.zeroed ? request.size : Bytes{0}))};
    if (span.use.is_mapped) cleared = {span.range.begin, taken.zero_from};
    if (!cleared.empty()) std::memset(cleared.data(), 0, cleared.size());
    return reinterpret_cast<void*>(span.block);
}

void Arena::release(void* block, Span& span, ThreadCache* cache) {
    Heap& heap = Heap::of(span);
    if (span.state == Span::State::kSlab) {
        if (heap.hoard != nullptr) return heap.hoard->give_back(block, span.size_class);
        if (cache != nullptr && cache->heap() == nullptr) choose_heap(*cache);  // for a thread that only frees
        if (cache != nullptr && cache->heap() == &heap) return cache->give(span.size_class, block);
        return heap.slabs.give_back(span.size_class, {&block, 1});
    }
    if (span.block != address_of(block)) abort_on_double_free(span.use.requested);
    if (span.range.size() > BlockCache::kLargest || !heap.is_plain(span)) return heap.give_back(span);
    PageMap::end_block(span);
    if (Span* displaced = heap.cache.keep(span)) heap.give_back(*displaced);
}

bool Arena::resize(Span& span, Bytes size) const {
    const Bytes usable = usable_size(span);
    if (span.state == Span::State::kSlab) return size <= usable && size + kQuantum >= usable - usable / 8;
    if (size < kLargestSmall || size > kLargestRequest) return false;
    if (backing_.placement().is_sliced() && size != span.use.requested) return false;

    const Bytes needed = span_size_for(size, span.block - span.range.begin, os::page_size());
    const Bytes surplus = span.range.size() - std::min(needed, span.range.size());
    // A block that grows keeps its headroom, and a little surplus is not worth a lock.
    const bool stays = size >= span.use.requested || surplus < std::min(usable / 16, kFirstMmapThreshold);
    if (size > usable || !stays) return span.heap->resize(span, needed, size);
    span.use.requested = size;
    return true;
}

/// What to ask for when a growing block has to move, so that it need not move again soon.
Bytes Arena::with_headroom(Bytes size) const {
    // Headroom is free only where pages come as they are touched.
    const bool is_free = backing_.placement().has_ordinary_pages() && backing_.quota() == nullptr &&
                         !process_settings.are_addresses_scarce();
    return is_free ? size + size / 4 : size;
}

void* Arena::move_here(void* block, Span& span, const Request& request, ThreadCache& cache) {
    const Bytes kept = std::min(request.size, usable_size(span));
    const Backing& source = span.heap->backing();
    void* moved = nullptr;
    if (&source == &backing_ && span.state == Span::State::kBlock && request.size > kept) {
        if (request.size > kLargestRequest || (!is_current(cache) && !choose_heap(cache))) return nullptr;
        // At the same offset in its first page, so that its pages can be remapped. They then say nothing of this site.
        const Bytes offset = span.block - span.range.begin;
        const Request growing{.size = request.size,
                              .caller = request.size < kLargestMmapThreshold ? request.caller : 0,
                              .site = request.site};
        moved = allocate_span(growing, {span_size_for(with_headroom(request.size), offset, os::page_size()), offset},
                              *cache.heap());
    } else {
        moved = allocate(request, cache);
    }
    if (moved == nullptr) return nullptr;
    Span& target = *PageMap::owner_of(moved);
    if (kept < kFirstMmapThreshold || !target.use.is_mapped) return std::memcpy(moved, block, kept);

    // glibc remaps such a block: its pages stay on their nodes, and untouched ones stay so.
    const bool can_remap = &source == &backing_ && request.size > kept && backing_.can_remap() &&
                           span.heap->is_in_lane(span.range.begin) && claim_mappings(2);
    if (can_remap) {
        target.mappings += 2;
        withdraw_huge_pages(span.range);
        withdraw_huge_pages(target.range);
        // The old span may be a hole afterwards. This mark has it mapped anew when it is released.
        PageMap::mark({span.range.begin, span.range.begin + 1}, PageMap::Mark::kAdvised);
        if (backing_.remap(span.range, target.range)) return moved;
    }
    copy_sparsely(address_of(moved), {address_of(block), address_of(block) + kept}, source);
    return moved;
}

void Arena::adopt(Range pages) {
    adopted_ += pages.size();
    backing_.announce(pages);
}

void Arena::disown(Range pages) {
    backing_.retract(pages);
    adopted_ -= pages.size();
}

bool Arena::has_adopted(Address address) const {
    if (!has_adopted_any()) return false;
    const auto found = object::Index::of_process()->find(object::Level::kPages, address);
    return found && found->source != object::Source::kHeap && found->rule == backing_.rule();
}

bool Arena::holds(Address address) const {
    for (const Heap& heap : heaps_) {
        if (heap.holds(address)) return true;
    }
    return has_adopted(address) || (backing_.protector() != nullptr && backing_.protector()->holds(address));
}

Bytes Arena::bytes_in_use() const {
    Bytes total = adopted_;
    for (const Heap& heap : heaps_) total += heap.bytes_in_use();
    return total;
}

}  // namespace memplace::arena
