// One thread's stock of small blocks from one heap, so that most calls take no lock. Only that thread may use it, and
// not from a signal handler that has interrupted it. All stocks together are bounded, however many threads there are.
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
    /// Has the heap chosen anew before the next block.
    void forget_cpu() { cpu_ = -1; }
    /// Returns the stock first, if the heap is another.
    void serve(Heap& heap, int cpu);
    /// Returns the stock to the heap.
    void drain();

    /// Null if there is no memory.
    [[gnu::always_inline]] void* take(unsigned size_class) {
        Bin& bin = bins_[size_class];
        return bin.count > 0 ? bin.blocks[--bin.count] : refill(size_class);
    }

    /// The common case of a release: a small block of this cache's heap, for which there is room.
    [[gnu::always_inline]] bool try_keep(void* block, const Span& span) {
        Bin& bin = bins_[span.size_class];
        if (span.state != Span::State::kSlab || span.heap != heap_ || bin.count >= bin.capacity) return false;
        bin.blocks[bin.count++] = block;
        return true;
    }

    /// `block` is from this cache's heap.
    void give(unsigned size_class, void* block);

    /// Counts the thread's large blocks, to stagger their starts.
    Bytes next_turn() { return turn_++; }

private:
    struct Bin {
        std::uint32_t count;
        std::uint32_t capacity;  ///< 0 until the bin is first used
        std::array<void*, 127> blocks;
    };

    void* refill(unsigned size_class);
    void set_capacity(unsigned size_class);

    Heap* heap_;
    int cpu_;
    std::uint32_t turn_;
    std::array<Bin, kSizeClasses> bins_;
};

}  // namespace memplace::arena
