#include "interposer/arena/arena.h"

#include "interposer/os/memory.h"
#include "interposer/os/metadata.h"

namespace memplace::arena {
namespace {

/// Beyond this, sums of sizes could overflow, and the next allocator gives the program its usual error.
constexpr Bytes kLargestRequest = 32 * kTiB;

}  // namespace

bool Arena::choose_heap(ThreadCache& cache) {
    const os::KeepErrno keep;
    const int cpu = os::current_cpu();
    const Node home = heap_for_each_node_ ? os::current_node() : 0;
    Heap* heap = heap_of(home);
    if (heap != nullptr) cache.serve(*heap, cpu);
    return heap != nullptr;
}

Heap* Arena::heap_of(Node home) {
    const os::Lock lock(adding_);
    for (Heap& heap : heaps_) {
        if (heap.home == home) return &heap;
    }
    auto* heap = os::create<Heap>(backing_, home);
    if (heap != nullptr) heaps_.add(*heap);
    return heap;
}

void* Arena::allocate_large(const Request& request, ThreadCache& cache) const {
    if (request.size > kLargestRequest || request.alignment > kLargestRequest) return nullptr;
    const Bytes page = os::page_size();
    const Bytes size = round_up(std::max<Bytes>(request.size, 1), page);
    Bytes alignment = std::max(request.alignment, page);
    // Outside a pool, pages come and go with their block, and a huge page that two blocks shared would be split.
    const plan::Placement& placement = backing_.placement();
    if (placement.huge_pages == plan::HugePages::kTransparent && !placement.pool && size >= backing_.granule()) {
        alignment = std::max(alignment, backing_.granule());
    }
    Heap& heap = *cache.heap();
    Span* kept = cache.take_medium(size, alignment);
    PageHeap::Taken taken =
        kept != nullptr ? PageHeap::Taken{kept, kept->range.end} : heap.take(size, alignment, Span::State::kBlock);
    if (taken.span == nullptr && heap.release_idle(kUnlimited) > 0)
        taken = heap.take(size, alignment, Span::State::kBlock);
    if (taken.span == nullptr) return nullptr;
    const Range range = taken.span->range;
    if (!request.zeroed) return range.data();
    const bool is_emptied = size >= kSmallestMappedByGlibc && taken.zero_from > range.begin &&
                            backing_.discard({range.begin, taken.zero_from});
    return is_emptied ? range.data()
                      : std::memset(range.data(), 0, std::min(taken.zero_from - range.begin, request.size));
}

void Arena::release(void* block, Span& span, ThreadCache* cache) {
    Heap& heap = Heap::of(span);
    if (cache != nullptr && cache->heap() == nullptr) choose_heap(*cache);  // for a thread that only frees
    const bool is_at_home = cache != nullptr && cache->heap() == &heap;
    if (span.state == Span::State::kBlock) {
        if (!is_at_home || !cache->keep_medium(span)) heap.give_back(span);
    } else if (is_at_home) {
        cache->give(span.size_class, block);
    } else {
        heap.slabs.give_back(span.size_class, {&block, 1});
    }
}

bool Arena::resize(Span& span, Bytes size) const {
    const Bytes usable = usable_size(span);
    const bool sliced = backing_.placement().striping == plan::Striping::kSlices && span.state == Span::State::kBlock;
    if (size <= usable && size >= usable / 2 && !sliced) return true;
    if (span.state == Span::State::kSlab || size <= kLargestSmall || size > kLargestRequest) return false;
    return span.heap->resize(span, round_up(size, os::page_size()));
}

Bytes Arena::with_headroom(Bytes size) const {
    // Headroom is free only where pages come as they are touched.
    const plan::Placement& placement = backing_.placement();
    const bool is_free = placement.striping == plan::Striping::kNone && !placement.lock &&
                         !backing_.has_reserved_pages() && backing_.account() == nullptr;
    return is_free && size > kLargestSmall && size < kLargestRequest ? size + size / 4 : size;
}

void Arena::move_to(const Arena& target, void* to, const void* from, Bytes size) const {
    // glibc remaps a large block: its pages stay on their nodes, and untouched ones stay so. Where that cannot be done,
    // the old pages go as they are copied, which at least keeps the peak as low.
    constexpr Bytes kStep = 8 * kMiB;
    Bytes done = 0;
    for (; size >= kSmallestMappedByGlibc && size - done >= kStep; done += kStep) {
        const Range piece{address_of(from) + done, address_of(from) + done + kStep};
        if (&target != this || !backing_.move_pages(address_of(to) + done, piece)) {
            std::memcpy(static_cast<char*>(to) + done, piece.data(), kStep);
        }
        backing_.discard(piece);
    }
    std::memcpy(static_cast<char*>(to) + done, static_cast<const char*>(from) + done, size - done);
}

bool Arena::holds(Address address) const {
    for (const Heap& heap : heaps_) {
        if (heap.holds(address)) return true;
    }
    return backing_.warden() != nullptr && backing_.warden()->holds(address);
}

Bytes Arena::bytes_in_use() const {
    Bytes total = 0;
    for (const Heap& heap : heaps_) total += heap.bytes_in_use();
    return total;
}

}  // namespace memplace::arena
