// The memory of one rule for the threads of one node, or for all threads where the node makes no difference.
#pragma once

#include "interposer/arena/block_cache.h"
#include "interposer/arena/block_layout.h"
#include "interposer/arena/page_heap.h"
#include "interposer/arena/slab_heap.h"

namespace memplace::arena {

class Hoard;

struct Heap : PageHeap {
    Heap(const Backing& backing, std::optional<Node> home_node) : PageHeap(backing, home_node), rule(backing.rule()) {}

    static Heap& of(const Span& span) { return static_cast<Heap&>(*span.heap); }

    void drain_cache() {
        cache.drain([&](Span& span) { give_back(span); });
    }

    std::size_t rule;
    SlabHeap slabs{*this};
    Heap* next = nullptr;
    Hoard* hoard = nullptr;  ///< if it serves one site alone
    BlockCache cache;
};

/// How much of a block in `span` the program may use.
inline Bytes usable_size(const Span& span) {
    if (span.state == Span::State::kSlab) return size_of(span.size_class);
    return std::max<Bytes>(span.range.end - span.block - kSlack, span.use.requested);
}

}  // namespace memplace::arena
