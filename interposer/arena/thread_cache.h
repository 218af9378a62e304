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
    /// Whether the heap was chosen for that CPU, or for any.
    bool suits(int cpu) const { return (cpu & cpu_mask_) == cpu_; }
    bool suits_any_cpu() const { return cpu_mask_ == 0; }
    /// Has the heap chosen anew before the next block.
    void forget_cpu() {
        cpu_ = kNoCpu;
        cpu_mask_ = ~0;
    }
    /// Returns the stock first, if the heap is another.
    void serve(Heap& heap, int cpu, bool on_any_cpu);
    /// Returns the stock to the heap.
    void drain();

    /// Null if there is none in stock.
    [[gnu::always_inline]] void* try_take(unsigned size_class) {
        if (top_[size_class] == bottom_[size_class]) [[unlikely]]
            return nullptr;
        void* block = *--top_[size_class];
        if (block == nullptr) __builtin_unreachable();
        return block;
    }
    /// Null if there is no memory.
    [[gnu::always_inline]] void* take(unsigned size_class) {
        void* block = try_take(size_class);
        return block != nullptr ? block : refill(size_class);
    }

    /// The common case of a release: a small block of this cache's heap, for which there is room.
    /// PageMap::may_hold is true for the block.
    [[gnu::always_inline]] bool try_keep(void* block) {
        const PageMap::Tag size_class = PageMap::tag_at(address_of(block)) - tag_;
        if (size_class >= kSizeClasses || top_[size_class] == limit_[size_class]) [[unlikely]]
            return false;
        *top_[size_class]++ = block;
        return true;
    }
    /// `block` is from this cache's heap.
    void give(unsigned size_class, void* block);

    /// Counts the thread's large blocks, to stagger their starts.
    Bytes next_turn() { return turn_++; }

private:
    // The kernel has -1 and -2 for a CPU that it cannot tell.
    static constexpr int kNoCpu = -3;

    /// No power of two, or the stocks would crowd into a few sets of the processor's cache.
    static constexpr std::size_t kLargestStock = 136;

    static std::size_t full_capacity(unsigned size_class);
    std::span<void*> stock(unsigned size_class) const { return {bottom_[size_class], top_[size_class]}; }
    std::size_t capacity(unsigned size_class) const {
        return static_cast<std::size_t>(limit_[size_class] - bottom_[size_class]);
    }
    void* refill(unsigned size_class);
    void set_capacity(unsigned size_class);

    Heap* heap_;
    PageMap::Tag tag_;  ///< the heap's
    int cpu_;
    int cpu_mask_;  ///< 0, like `cpu_`, if any CPU will do
    std::uint32_t turn_;
    // Each class has a stack in `stocks_`. Its three pointers are null until it is first used.
    std::array<void**, kSizeClasses> top_;
    std::array<void**, kSizeClasses> bottom_;
    std::array<void**, kSizeClasses> limit_;
    std::array<std::array<void*, kLargestStock>, kSizeClasses> stocks_;
};

}  // namespace memplace::arena
