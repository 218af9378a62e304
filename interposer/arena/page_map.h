// The process's one map of heap pages. It tells whether a block is ours, and finds its span, from the address alone.
// Any thread may read it without a lock.
//
// It has the first and last page of every span, and every page of a slab. No other page has an entry.
#pragma once

#include <array>
#include <atomic>

#include "interposer/arena/span.h"

namespace memplace::arena {

class PageMap {
public:
    static constexpr unsigned kPageBits = 12;  ///< real pages may be larger
    static constexpr Bytes kPage = Bytes{1} << kPageBits;

    /// False for nearly all foreign blocks, since heaps lie apart from where other allocators map.
    [[gnu::always_inline]] static bool may_hold(Address address) {
        return address >= lowest_.load(std::memory_order_relaxed) && address < highest_.load(std::memory_order_relaxed);
    }
    /// Makes may_hold true for the range.
    static void widen(Range range);

    [[gnu::always_inline]] static Span* at(Address address) {
        const Leaf* leaf =
            address >> kAddressBits != 0 ? nullptr : root_[address >> kLeafBits].load(std::memory_order_acquire);
        return leaf == nullptr ? nullptr : (*leaf)[slot_of(address)].load(std::memory_order_acquire);
    }

    /// The span of a block that a heap has handed out; null for any other pointer.
    [[gnu::always_inline]] static Span* owner_of(const void* block) {
        Span* span = at(address_of(block));
        return span != nullptr && span->in_use() ? span : nullptr;
    }

    /// Makes room for entries for the range. False if there is no memory.
    static bool prepare(Range range);
    /// This publishes the span: a neighbouring heap, under another lock, reads whose it is.
    static void set(Address page, Span* span) {
        Leaf& leaf = *root_[page >> kLeafBits].load(std::memory_order_acquire);
        leaf[slot_of(page)].store(span, std::memory_order_release);
    }
    static void set_ends(Range range, Span* span) {
        set(range.begin, span);
        set(range.end - kPage, span);
    }
    static void set_inner(Range range, Span* span) {
        for (Address page = range.begin + kPage; page < range.end - kPage; page += kPage) set(page, span);
    }

private:
    static constexpr unsigned kAddressBits = 48;  // Linux maps no higher unless it is asked to
    static constexpr unsigned kLeafBits = 28;
    using Leaf = std::array<std::atomic<Span*>, 1U << (kLeafBits - kPageBits)>;
    static Address slot_of(Address address) { return (address >> kPageBits) % std::tuple_size_v<Leaf>; }

    static inline constinit std::atomic<Address> lowest_{~Address{0}};
    static inline constinit std::atomic<Address> highest_{0};
    static inline std::array<std::atomic<Leaf*>, 1U << (kAddressBits - kLeafBits)> root_{};
};

}  // namespace memplace::arena
