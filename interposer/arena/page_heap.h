// Hands out runs of pages with one rule's placement, and keeps freed ones faulted in for as long as that pays.
// Any thread may call it. Pages go back to the kernel with no lock held.
#pragma once

#include <atomic>

#include "interposer/arena/backing.h"
#include "interposer/arena/span_table.h"
#include "interposer/os/chain.h"
#include "interposer/os/lock.h"
#include "interposer/os/memory.h"

namespace memplace::arena {

/// glibc maps every block from this size on afresh, and unmaps it when it is freed. Programs count on that: its
/// untouched pages cost nothing, first touch places them, and what mprotect did to them goes with them.
inline constexpr Bytes kSmallestMappedByGlibc = 32 * kMiB;

class PageHeap {
public:
    struct Taken {
        Span* span = nullptr;   ///< null if there is no memory
        Address zero_from = 0;  ///< the span holds only zeroes from here on
        bool is_all_reused = false;
    };

    explicit PageHeap(const Backing& backing);

    /// `use` is kBlock or kSlab. `size` and `alignment` are multiples of the page size.
    Taken take(Bytes size, Bytes alignment, Span::State use);
    /// Changes a block's size where it lies, if it can.
    bool resize(Span& block, Bytes size);
    void give_back(Span& span);

    /// Returns to the kernel about `amount` of the pages that have been idle since before `since`. Returns how much.
    Bytes release_idle(Bytes amount, Nanoseconds since = kUnlimited);

    /// A pool then keeps only what it needs from now on.
    void forget_peak();

    /// Whether such a span can never have pages that were used before.
    bool needs_untouched_pages(Bytes size, Span::State use) const {
        return use == Span::State::kBlock && size >= smallest_untouched_;
    }
    const Backing& backing() const { return backing_; }
    bool holds(Address address) const;
    Bytes bytes_in_use() const { return in_use_.load(std::memory_order_relaxed); }
    Bytes peak_in_use() const { return peak_.load(std::memory_order_relaxed); }
    Bytes idle_bytes() const { return idle_.load(std::memory_order_relaxed); }

private:
    using State = Span::State;
    struct Territory {
        Range range;
        bool is_lane;  ///< otherwise the kernel has picked it, and may pick it again once it is unmapped
        Territory* next;
    };

    bool may_reuse(Bytes size, State use) const;
    Taken reuse_idle(Bytes size, Bytes alignment);
    Taken take_clean(Bytes size, Bytes alignment);
    bool has_room_after(const Span& span, Address end);
    Address extend(Span& span, Address end);
    bool map_more(Bytes size);
    bool map_front(Span& unmapped, Bytes size);
    bool annex(Range range, Span::State state);
    bool note_territory(Range range, bool is_lane);
    bool is_in_lane(Address address) const;
    void count(Bytes taken, Bytes returned);
    void trim();
    Bytes release(Span& leaving);

    const Backing& backing_;
    Bytes smallest_untouched_;
    Bytes address_limit_ = os::address_space_limit();
    os::Mutex mutex_;
    std::array<Bytes, 16> lately_freed_{};  ///< the sizes of such blocks
    bool lanes_work_ = true;                ///< not in a smaller address space, as under an emulator
    SpanTable table_{*this};
    os::Chain<Territory> territories_;
    std::atomic<Bytes> in_use_{0};
    std::atomic<Bytes> peak_{0};
    std::atomic<Bytes> idle_{0};
};

}  // namespace memplace::arena
