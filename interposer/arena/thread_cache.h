// One thread's stock of small and medium blocks from one heap, so that most calls take no lock. Only that thread may
// use it.
#pragma once

#include <array>

#include "interposer/arena/heap.h"

namespace memplace::arena {

/// All zeroes is an empty cache with no heap.
class ThreadCache {
public:
    Heap* heap() const { return heap_; }
    /// The CPU for which the heap was chosen.
    int cpu() const { return cpu_; }
    /// Returns the stock first, if the heap is another.
    void serve(Heap& heap, int cpu);

    /// Null if there is no memory.
    [[gnu::always_inline]] void* take(unsigned size_class) {
        Bin& bin = bins_[size_class];
        return bin.count > 0 || refill(size_class) ? bin.blocks[--bin.count] : nullptr;
    }

    /// The common case of a release: a small block of this cache's heap, for which there is room.
    [[gnu::always_inline]] bool try_keep(void* block, const Span& span) {
        Bin& bin = bins_[span.size_class];
        if (span.state != Span::State::kSlab || span.heap != heap_ || bin.count >= bin.capacity) return false;
        bin.blocks[bin.count++] = block;
        return true;
    }

    /// `block` is from this cache's heap.
    void give(unsigned size_class, void* block) {
        Bin& bin = bins_[size_class];
        if (bin.count >= bin.capacity) make_room(size_class);
        bin.blocks[bin.count++] = block;
    }

    /// A block that this thread has lately freed and that has little more than `size` bytes, or null.
    Span* take_medium(Bytes size, Bytes alignment);
    /// `block` is from this cache's heap. False if it is not one to keep.
    bool keep_medium(Span& block);

private:
    struct Bin {
        std::uint32_t count;
        std::uint32_t capacity;  ///< 0 until the bin is first used
        std::array<void*, 127> blocks;
    };

    bool refill(unsigned size_class);
    void make_room(unsigned size_class);

    Heap* heap_;
    int cpu_;
    std::array<Span*, 8> medium_;  ///< the latest first; any may be null
    std::array<Bin, kSizeClasses> bins_;
};

}  // namespace memplace::arena
