// Packs small blocks into slabs, and hands them out in batches. Any thread may call it; each size class has a lock.
// Which blocks are free is kept in a bitmap apart from the slab, so freeing never writes to the program's pages.
#pragma once

#include <array>
#include <span>

#include "interposer/arena/block_layout.h"
#include "interposer/arena/list.h"
#include "interposer/arena/page_heap.h"
#include "interposer/support/metadata.h"

namespace memplace::arena {

/// As glibc does.
[[noreturn]] void abort_on_double_free(Bytes size);

struct Slab {
    static constexpr Bytes kSmallest = 64 * kKiB;

    Span* span = nullptr;
    Slab* previous = nullptr;
    Slab* next = nullptr;
    std::uint32_t capacity = 0;
    std::uint32_t free_count = 0;
    std::array<std::uint64_t, kSmallest / kQuantum / 64> is_free{};
};

class SlabHeap {
public:
    explicit SlabHeap(PageHeap& pages);
    /// No other heap's lies within kSizeClasses of it, nor does 0.
    PageMap::Tag tag() const { return tag_; }

    /// Fills the start of `blocks`, in rising order, and returns how many. 0 if there is no memory.
    std::size_t take(unsigned size_class, std::span<void*> blocks);
    void give_back(unsigned size_class, std::span<void* const> blocks);
    /// Gives the kernel the pages of free blocks, where those have a page or more. The caller holds no lock.
    void discard_holes();
    /// What no block takes of the slabs that have room. It looks at each.
    Bytes free_bytes();

private:
    struct alignas(64) Shelf {
        Mutex mutex;
        List<Slab> with_room;
        metadata::Recycler<Slab> records;
    };

    bool add_slab(unsigned size_class);
    std::size_t count_free(unsigned size_class);
    std::size_t take_free(unsigned size_class, std::span<void*> blocks);

    PageHeap& pages_;
    PageMap::Tag tag_;
    std::array<Shelf, kSizeClasses> shelves_;
};

}  // namespace memplace::arena
