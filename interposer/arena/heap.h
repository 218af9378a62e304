// The memory of one rule for the threads of one node, or for all threads where the node makes no difference.
#pragma once

#include "interposer/arena/page_heap.h"
#include "interposer/arena/slab_heap.h"

namespace memplace::arena {

struct Heap : PageHeap {
    Heap(const Backing& backing, Node home_node) : PageHeap(backing), rule(backing.rule()), home(home_node) {}

    static Heap& of(const Span& span) { return static_cast<Heap&>(*span.heap); }

    std::size_t rule;
    Node home;
    SlabHeap slabs{*this};
    Heap* next = nullptr;
};

/// How much of a block in `span` the program may use.
inline Bytes usable_size(const Span& span) {
    return span.state == Span::State::kSlab ? size_of(span.size_class) : span.range.size();
}

}  // namespace memplace::arena
