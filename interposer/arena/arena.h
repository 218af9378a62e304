// All the memory of one rule. Any thread may call it, with a cache of its own.
#pragma once

#include <algorithm>
#include <cstring>

#include "interposer/arena/hoard.h"
#include "interposer/arena/page_map.h"
#include "interposer/arena/thread_cache.h"
#include "interposer/os/process.h"

namespace memplace::arena {

struct Request {
    Bytes size = 0;
    Bytes alignment = kQuantum;  ///< a power of two
    bool zeroed = false;
    Address caller = 0;  ///< any word that tells the call site from others; 0 if nothing is to be learned of it
    const site::Site* site = nullptr;
};

class Arena {
public:
    Arena(const plan::Placement& placement, std::size_t rule, TroubleHandler handler)
        : backing_(placement, rule, handler), heap_for_each_node_(placement.by_first_touch) {}

    /// Null if there is no memory.
    [[gnu::always_inline]] void* allocate(const Request& request, ThreadCache& cache) {
        if (!is_current(cache) && !choose_heap(cache)) [[unlikely]]
            return nullptr;
        if (request.size >= kLargestSmall || request.alignment > PageMap::kPage) return allocate_large(request, cache);
        void* block = cache.take(class_of(round_up(std::max<Bytes>(request.size, 1), request.alignment)));
        return request.zeroed && block != nullptr ? std::memset(block, 0, request.size) : block;
    }

    /// Makes one if there is none. Null if there are too many.
    Hoard* hoard_of(const site::Site& site);

    /// `span` holds `block`, and is this arena's. `cache` may be null.
    void release(void* block, Span& span, ThreadCache* cache);

    /// Whether a block of `span` now has `size` bytes, where it lies.
    bool resize(Span& span, Bytes size) const;
    /// A new block with the contents of `block`, which the caller then releases. That lies in `span`, of any arena.
    /// Null if there is no memory.
    void* move_here(void* block, Span& span, const Request& request, ThreadCache& cache);

    /// Static data or a mapping, which is in the object index, counts as the rule's memory from `adopt` to `disown`.
    void adopt(Range pages);
    void disown(Range pages);
    bool has_adopted(Address address) const;
    bool has_adopted_any() const { return adopted_.load(std::memory_order_relaxed) != 0; }

    void set_protector(Protector& protector) { backing_.set_protector(protector); }
    void index_in(object::Index& objects) { backing_.index_in(objects); }
    void join(Quota& quota, bool is_charged) { backing_.join(quota, is_charged); }
    const Backing& backing() const { return backing_; }
    const Chain<Heap>& heaps() const { return heaps_; }
    bool holds(Address address) const;
    Bytes bytes_in_use() const;

private:
    static bool is_current(const ThreadCache& cache) {
        return cache.heap() != nullptr && (cache.suits_any_cpu() || cache.suits(os::current_cpu()));
    }
    bool choose_heap(ThreadCache& cache);
    Heap* heap_of(std::optional<Node> home);
    void* allocate_large(Request request, ThreadCache& cache) const;
    void* allocate_span(const Request& request, BlockLayout layout, Heap& heap) const;
    Bytes with_headroom(Bytes size) const;

    Backing backing_;
    /// Small blocks share pages, so threads on different nodes must not share slabs, nor reuse each other's pages.
    bool heap_for_each_node_;
    std::atomic<Bytes> adopted_{0};
    Mutex adding_;
    unsigned hoards_ = 0;
    Chain<Heap> heaps_;
};

}  // namespace memplace::arena
