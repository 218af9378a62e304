// Hands out runs of pages with one rule's placement, and keeps freed ones faulted in for as long as that pays.
// Any thread may call it. Pages go back to the kernel with no lock held.
#pragma once

#include <atomic>

#include "interposer/arena/backing.h"
#include "interposer/arena/recycling.h"
#include "interposer/arena/span_table.h"
#include "interposer/base/callback.h"
#include "interposer/base/chain.h"
#include "interposer/os/memory.h"
#include "interposer/support/lock.h"

namespace memplace::arena {

/// Over all heaps of the process.
struct Totals {
    /// What may be resident although the program has no need of it.
    Bytes at_stake() const { return idle + on_trust; }

    std::atomic<Bytes> idle{0};
    std::atomic<Bytes> on_trust{0};             ///< see speculation.h
    std::atomic<Bytes> freed_into_slabs{0};     ///< in blocks of a page or more, since their holes were last discarded
    std::atomic<Bytes> awaiting_huge_pages{0};  ///< all that has been handed out to be collapsed once it is dense
};
[[gnu::visibility("hidden")]] inline constinit Totals totals;

class PageHeap {
public:
    /// All sizes are multiples of the page size.
    struct Request {
        Bytes size = 0;
        Bytes alignment = 0;  ///< of the address that lies `lead` bytes into the span
        Bytes lead = 0;
        Use use;
    };
    struct Taken {
        Span* span = nullptr;   ///< null if there is no memory
        Address zero_from = 0;  ///< the span holds only zeroes from here on
    };
    /// MPI's hooks hear of a release through libc, which the helper thread must not call.
    enum class Caller : std::uint8_t { kProgram, kHelper };

    /// `home` is where the first touch of the heap's threads puts a page, if that differs between threads.
    PageHeap(const Backing& backing, std::optional<Node> home);

    Taken take(const Request& request);
    /// Changes the size of a block's span where it lies, if it can. `requested` is the block's new size.
    bool resize(Span& block, Bytes size, Bytes requested);
    void give_back(Span& span);

    /// Returns about `amount` of the idle pages to the kernel, and says how much. Those that the helper returns are not
    /// used again before finish_releases.
    Bytes release_idle(Bytes amount, Caller caller = Caller::kProgram);
    void finish_releases();
    /// How much has lain idle ever since the last call.
    Bytes take_unneeded();
    /// Leaves the addresses of all free pages to the rest of the program.
    void unmap_free();
    /// A pool then keeps only what it needs from now on.
    void forget_peak();

    /// Whether a new block of that size may have any pages of the heap.
    bool takes_any_pages(Bytes requested) const { return recycling_.takes_any_pages(requested); }
    /// Whether a freed block's pages may go to any such block, just as they are.
    bool is_plain(const Span& block) const;
    const Backing& backing() const { return backing_; }
    std::optional<Node> home() const { return home_; }
    bool holds(Address address) const;
    bool is_in_lane(Address address) const;
    void for_each_address_range(Callback<Range> each) const;
    Bytes bytes_in_use() const { return in_use_.load(std::memory_order_relaxed); }
    /// The part of that for which glibc would have made mappings of their own.
    Bytes mapped_bytes() const { return mapped_.load(std::memory_order_relaxed); }
    Bytes peak_in_use() const { return peak_.load(std::memory_order_relaxed); }
    Bytes idle_bytes() const { return idle_.load(std::memory_order_relaxed); }

private:
    using State = Span::State;
    struct AddressRange {
        Range range;
        bool is_lane;  ///< otherwise the kernel has picked it, and may pick it again once it is unmapped
        AddressRange* next;
    };

    // In page_heap.cpp.
    Taken reuse_idle(const Request& request);
    Taken reuse_reserved(const Request& request);
    Taken take_clean(const Request& request);
    void choose_page_size(Span& span, Range fresh, bool is_trusted) const;
    bool has_room_after(const Span& span, Address end, bool may_reuse);
    Address extend(Span& span, Address end);
    bool map_more(Bytes size);
    bool map_front(Span& unmapped, Bytes size);
    bool annex(Range range, State state);
    bool note_address_range(Range range, bool is_lane);
    Bytes room_below_peak() const;
    void count(const Use& use, Bytes taken, Bytes returned);
    void count_idle();

    // In page_release.cpp.
    bool undo_use(Span& span) const;
    void trim();
    Span* cut_idle(Bytes amount);
    Bytes release(Span& leaving, bool renews = false);
    Span* cut_to_unmap(Span& free);
    bool unmap(Span& leaving, State otherwise);

    const Backing& backing_;
    std::optional<Node> home_;
    Mutex mutex_;
    bool lanes_work_ = true;  ///< not in a smaller address space, as under an emulator
    SpanTable table_{*this};
    Chain<AddressRange> address_ranges_;
    List<Span> unannounced_;  ///< released by the helper
    std::atomic<bool> has_unannounced_{false};
    Bytes least_idle_ = 0;
    std::atomic<Bytes> in_use_{0};
    std::atomic<Bytes> mapped_{0};
    std::atomic<Bytes> peak_{0};
    std::atomic<Bytes> idle_{0};
    std::atomic<Bytes> worth_keeping_{0};
    Recycling recycling_;
};

}  // namespace memplace::arena
