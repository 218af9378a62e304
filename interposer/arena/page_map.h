// The process's one map of heap pages. It tells whether a block is ours, and finds its span, from the address alone.
// Any thread may read it without a lock.
//
// It has the first and last page of every span, the page on which a large block starts, and every page of a slab. No
// other page has an entry. Beside that, it marks what the program has done to pages, and has each extent's state.
#pragma once

#include <array>
#include <atomic>

#include "interposer/arena/span.h"
#include "interposer/base/callback.h"

namespace memplace::arena {

class PageMap {
public:
    static constexpr unsigned kPageBits = 12;  ///< real pages may be larger
    static constexpr Bytes kPage = Bytes{1} << kPageBits;
    /// The map has room for all of such an aligned stretch, or for none of it.
    static constexpr unsigned kLeafBits = 28;
    static constexpr Bytes kLeafReach = Bytes{1} << kLeafBits;

    /// False for nearly all foreign blocks, since heaps lie apart from where other allocators map.
    [[gnu::always_inline]] static bool may_hold(Address address) {
        return address >= lowest_.load(std::memory_order_relaxed) && address < highest_.load(std::memory_order_relaxed);
    }
    /// Makes may_hold true for the range.
    static void widen(Range range);

    [[gnu::always_inline]] static Span* at(Address address) {
        const Leaf* leaf = leaf_of(address);
        return leaf == nullptr ? nullptr : leaf->spans[slot_of(address)].load(std::memory_order_acquire);
    }

    /// The span of a block that a heap has handed out; null for any other pointer.
    [[gnu::always_inline]] static Span* owner_of(const void* block) {
        Span* span = at(address_of(block));
        return span != nullptr && span->in_use() ? span : nullptr;
    }

    /// Each page of a slab has a tag: that of its heap, plus its size class. Other pages have 0. So one load tells a
    /// release all that it needs.
    using Tag = std::uint32_t;
    /// For an address for which may_hold is true, while no block is watched.
    [[gnu::always_inline]] static Tag tag_at(Address address) {
        const Leaf* leaf = root_[address >> kLeafBits].load(std::memory_order_acquire);
        if (leaf == nullptr) [[unlikely]]
            return 0;
        return leaf->tags[slot_of(address)];
    }
    static void set_tag(Range slab, Tag tag) {
        for (Address page = slab.begin; page < slab.end; page += kPage) leaf_of(page)->tags[slot_of(page)] = tag;
    }

    /// Makes room for entries for the range. False if there is no memory.
    static bool prepare(Range range);
    /// This publishes the span: a neighbouring heap, under another lock, reads whose it is.
    static void set(Address page, Span* span) {
        Leaf& leaf = *root_[page >> kLeafBits].load(std::memory_order_acquire);
        leaf.spans[slot_of(page)].store(span, std::memory_order_release);
    }
    static void set_ends(Range range, Span* span) {
        set(range.begin, span);
        set(range.end - kPage, span);
    }
    static void set_inner(Range range, Span* span) {
        for (Address page = range.begin + kPage; page < range.end - kPage; page += kPage) set(page, span);
    }

    static void begin_block(Span& span, Address block) {
        span.block = block;
        if (block >= span.range.begin + kPage) set(block, &span);
    }
    static void end_block(Span& span) {
        if (span.block >= span.range.begin + kPage) set(span.block, nullptr);
        span.block = 0;
    }

    /// What the program has done to a page, and the next block must not inherit. A signal handler may set them.
    enum class Mark : std::uint8_t {
        kProtected,
        kAdvised,  ///< or locked, or bound
        kWantsHugePages,
        kCount,
    };
    static void mark(Range range, Mark mark);
    static void unmark(Range range, Mark mark);
    static void unmark_all(Range range);
    static bool is_marked(Range range, Mark mark) { return is_in_use(mark) && find_mark(range, mark); }
    static bool has_any_mark(Range range);

    /// What is known of the range that one huge page covers.
    struct Extent {
        std::atomic<std::uint8_t> state;            ///< see huge_pages.cpp
        std::atomic<std::uint8_t> rounds_on_trust;  ///< see evidence.h
    };
    /// Null if the map has no room for it.
    static Extent* extent_at(Address begin) {
        Leaf* leaf = leaf_of(begin);
        return leaf == nullptr ? nullptr : &leaf->extents[begin % kLeafReach / kSmallestExtent];
    }
    /// Calls `each` with those of the extents for which it has room.
    static void for_each_extent(Range extents, Callback<Range, Extent&> each);

private:
    static constexpr unsigned kAddressBits = 48;  // Linux maps no higher unless it is asked to
    static constexpr Bytes kSmallestExtent = 2 * kMiB;
    static constexpr std::size_t kMarks = static_cast<std::size_t>(Mark::kCount);
    struct Leaf {
        std::array<std::atomic<Span*>, kLeafReach / kPage> spans;
        std::array<Tag, kLeafReach / kPage> tags;
        std::array<std::array<std::atomic<std::uint64_t>, kLeafReach / kPage / 64>, kMarks> marks;
        std::array<Extent, kLeafReach / kSmallestExtent> extents;
    };

    [[gnu::always_inline]] static Leaf* leaf_of(Address address) {
        return address >> kAddressBits != 0 ? nullptr : root_[address >> kLeafBits].load(std::memory_order_acquire);
    }
    static Address slot_of(Address address) { return address % kLeafReach / kPage; }
    static bool is_in_use(Mark mark) {
        return marks_in_use_[static_cast<std::size_t>(mark)].load(std::memory_order_relaxed);
    }
    static bool find_mark(Range range, Mark mark);
    template <typename Each>
    static void for_each_word(Range range, Mark mark, const Each& each);

    static inline constinit std::array<std::atomic<bool>, kMarks> marks_in_use_{};
    static inline constinit std::atomic<Address> lowest_{~Address{0}};
    static inline constinit std::atomic<Address> highest_{0};
    static inline std::array<std::atomic<Leaf*>, 1U << (kAddressBits - kLeafBits)> root_{};
};

}  // namespace memplace::arena
