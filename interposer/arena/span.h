// A run of pages in one heap. Its record lies apart from the pages, so that nothing of ours is ever written there.
#pragma once

#include <cstdint>

#include "interposer/object/index.h"

namespace memplace::arena {

class PageHeap;
struct Slab;

/// Tells call sites apart well enough to learn their habits, without walking the stack. It stands for the
/// return address, the depth of the stack and the order of the size.
using SiteKey = std::uint32_t;
/// Of a block from which nothing is learned, and for which nothing learned is used.
inline constexpr SiteKey kNoSite = 0;

/// What is known of a span's present use, or of its last.
struct Use {
    Bytes requested = 0;  ///< 0 for a slab
    SiteKey site = kNoSite;
    bool is_zeroed = false;  ///< the program has asked for zeroes
    bool is_mapped = false;  ///< glibc would have given it a mapping of its own, and would unmap that when it is freed
    bool is_recycled = false;      ///< some of its pages have served an earlier block
    bool has_huge_faults = false;  ///< its first touch takes huge pages
    bool is_spread = false;        ///< its pages lie on other nodes than the heap's
};

/// The heap's lock guards a span. While it is in use, whoever holds a block in it may read it without.
struct Span {
    enum class State : std::uint8_t {
        kSlab,      ///< in use, cut into small blocks
        kBlock,     ///< in use, as one large block
        kIdle,      ///< free, and perhaps still faulted in
        kReserved,  ///< the same, but only for the site that used it last, whose threads have placed its pages
        kClean,     ///< free, and all zeroes
        kUnmapped,  ///< free, and only addresses
        kLeaving,   ///< being given back to the kernel, outside the lock
    };

    bool in_use() const { return state <= State::kBlock; }
    bool is_free() const { return !in_use() && state != State::kLeaving; }

    State state = State::kLeaving;
    std::uint8_t size_class = 0;  ///< of a slab
    std::uint32_t mappings = 0;   ///< that this block has added to the process
    PageHeap* heap = nullptr;     ///< never changes, so a neighbouring heap may read it
    Range range;
    Address block = 0;  ///< where a large block starts, while the program has it
    Slab* slab = nullptr;
    Use use;
    object::Object* object = nullptr;  ///< while it is in use, if its arena is indexed
    Span* previous = nullptr;
    Span* next = nullptr;
};

}  // namespace memplace::arena
