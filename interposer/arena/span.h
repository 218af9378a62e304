// A run of pages in one heap. Its record lies apart from the pages, so that nothing of ours is ever written there.
#pragma once

#include <cstdint>

#include "policy/base/units.h"

namespace memplace::arena {

class PageHeap;
struct Slab;

/// The heap's lock guards a span. While it is in use, whoever holds a block in it may read it without.
struct Span {
    enum class State : std::uint8_t {
        kSlab,      ///< in use, cut into small blocks
        kBlock,     ///< in use, as one large block
        kIdle,      ///< free, and perhaps still faulted in
        kClean,     ///< free, and all zeroes
        kUnmapped,  ///< free, and only addresses
        kLeaving,   ///< being given back to the kernel, outside the lock
    };

    bool in_use() const { return state <= State::kBlock; }
    bool is_free() const { return !in_use() && state != State::kLeaving; }

    State state = State::kLeaving;
    std::uint8_t size_class = 0;  ///< of a slab
    std::uint32_t mappings = 0;   ///< that laying this block out has added to the process
    PageHeap* heap = nullptr;     ///< never changes, so a neighbouring heap may read it
    Range range;
    Slab* slab = nullptr;
    Nanoseconds idle_since = 0;
    Span* previous = nullptr;
    Span* next = nullptr;
};

}  // namespace memplace::arena
