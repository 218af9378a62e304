#include "interposer/arena/huge_pages.h"

#include <algorithm>
#include <array>

#include "interposer/arena/page_heap.h"
#include "interposer/arena/page_map.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/page_state.h"
#include "interposer/os/process.h"

namespace memplace::arena {
namespace {

// The states of an extent.
constexpr std::uint8_t kUnwatched = 0;
constexpr std::uint8_t kAllowed = 1;  ///< we have advised it for huge pages
constexpr std::uint8_t kWatched = 2;  ///< and one more for each round in a row that has found it dense

/// Each run of allowed extents takes two mappings.
constexpr int kMostAllowedRuns = 4096;
/// Memory that is soon freed is not worth copying. Replicated memory gets the time to be sealed, which copies it
/// anyway.
constexpr unsigned kRoundsBeforeCollapse = 2;
constexpr unsigned kRoundsBeforeReplicatedCollapse = 16;
/// A collapse copies about 3 GiB in a second. Beyond the heaps' peak, this rate keeps its cost near 1%.
constexpr Bytes kCollapsedInASecond = 32 * kMiB;

/// Looking at an extent takes about 5 microseconds, and a search for a huge page that fails some milliseconds.
constexpr Nanoseconds kRestAfterLook = kMillisecond;
constexpr Nanoseconds kRestAfterFailure = 2 * kSecond;

constinit std::atomic<int> allowed_runs{0};
// A collapse splits its mapping for a moment, so it takes turns with those who ask whether a mapping is whole.
constinit std::atomic<bool> is_collapsing{false};
constinit std::atomic<int> threads_asking{0};

using Extent = PageMap::Extent;

/// Sets an extent's state, and keeps count of the runs.
void set_state(Range range, Extent& extent, std::uint8_t state) {
    const auto allowed_at = [](Address begin) {
        const Extent* neighbour = PageMap::extent_at(begin);
        return neighbour != nullptr && neighbour->state == kAllowed ? 1 : 0;
    };
    if ((extent.state.exchange(state) == kAllowed) == (state == kAllowed)) return;
    const int runs = 1 - allowed_at(range.begin - range.size()) - allowed_at(range.end);
    allowed_runs += state == kAllowed ? runs : -runs;
}

/// The nodes of an extent's pages, apart from a few strays. Empty if the kernel will not say.
NodeSet nodes_of(Range extent) {
    constexpr std::size_t kSamples = 512;  // which on x86-64 is all of them
    constexpr std::size_t kMostStrays = 8;
    std::array<Address, kSamples> pages;
    std::array<int, kSamples> nodes;
    for (std::size_t index = 0; index < kSamples; ++index)
        pages[index] = extent.begin + extent.size() / kSamples * index;
    if (os::locate_pages(pages, nodes) != 0) return {};
    std::ranges::sort(nodes);
    const auto located = std::ranges::lower_bound(nodes, 0);
    // Automatic balancing hides some pages for a while.
    if (nodes.end() - located < std::ssize(nodes) * 7 / 8) return {};
    const int commonest = *(located + (nodes.end() - located) / 2);
    if (std::count(located, nodes.end(), commonest) + std::ptrdiff_t{kMostStrays} >= nodes.end() - located)
        return {static_cast<Node>(commonest)};
    NodeSet all;
    std::for_each(located, nodes.end(), [&](int node) { all.insert(static_cast<Node>(node)); });
    return all;
}

bool interleaves_evenly(const Backing& backing) {
    return backing.placement().interleaves_evenly() && backing.protector() == nullptr;
}

/// The same, but without asking where the rule leaves no doubt.
NodeSet nodes_of(const Backing& backing, Range extent) {
    return backing.placement().has_choice_of_nodes() || backing.quota() != nullptr ? nodes_of(extent) : NodeSet{0};
}

/// Whether one huge page would be placed no worse than small ones on those nodes.
bool may_unite(const Backing& backing, const NodeSet& nodes) {
    return nodes.size() == 1 || (interleaves_evenly(backing) && (nodes - backing.placement().nodes).empty());
}

/// The kernel collapses onto the node that had most pages, which among equals is always the first.
void interleave(Range extent, const NodeSet& nodes) {
    auto node = nodes.begin();
    for (std::size_t turn = extent.begin / extent.size() % nodes.size(); turn > 0; --turn) ++node;
    const auto target = static_cast<int>(*node);
    int result = 0;
    os::send_pages({&extent.begin, 1}, {&target, 1}, {&result, 1});
}

}  // namespace

Range extents_around(Range range) {
    return {round_down(range.begin, os::huge_page_size()), round_up(range.end, os::huge_page_size())};
}

void watch_extents(Range range) {
    totals.awaiting_huge_pages += range.size();
    PageMap::for_each_extent(extents_around(range), [](Range, Extent& extent) {
        if (extent.state != kAllowed) extent.state = kWatched;
    });
}

void forget_extents(Range range) {
    PageMap::for_each_extent(extents_around(range),
                             [](Range one, Extent& extent) { set_state(one, extent, kUnwatched); });
}

bool allow_huge_pages(Range range) {
    const Range extents = range.interior(os::huge_page_size());
    if (extents.empty() || allowed_runs >= kMostAllowedRuns || os::advise_huge_pages(extents, true) != 0) return false;
    PageMap::for_each_extent(extents, [](Range one, Extent& extent) { set_state(one, extent, kAllowed); });
    return true;
}

void withdraw_huge_pages(Range range) {
    Range run;
    const auto withdraw_run = [&] {
        if (!run.empty()) os::advise_huge_pages(run, false);
    };
    PageMap::for_each_extent(extents_around(range), [&](Range one, Extent& extent) {
        if (extent.state != kAllowed) return;
        set_state(one, extent, kUnwatched);
        if (one.begin != run.end) {
            withdraw_run();
            run.begin = one.begin;
        }
        run.end = one.end;
    });
    withdraw_run();
}

os::Error collapse_extent(Range extent) {
    os::Error error = EAGAIN;
    is_collapsing = true;
    if (threads_asking == 0) {
        os::advise_huge_pages(extent, true);
        error = os::collapse(extent);
        os::advise_huge_pages(extent, false);
    }
    is_collapsing = false;
    return error;
}

void collapse_in_place(const Backing& backing, Range extent) {
    const NodeSet nodes = nodes_of(backing, extent);
    if (nodes.empty() || !may_unite(backing, nodes)) return;
    if (!os::can_collapse()) {
        os::advise_huge_pages(extent, true);  // khugepaged does it then
    } else if (os::collapse(extent) == 0 && nodes.size() > 1) {
        interleave(extent, nodes);
    }
}

bool is_one_mapping(Range range) {
    if (os::is_one_mapping(range)) return true;
    ++threads_asking;
    for (int patience = 1000; is_collapsing && patience > 0; --patience) os::sleep(kMillisecond / 10);
    const bool is_whole = os::is_one_mapping(range);
    --threads_asking;
    return is_whole;
}

void Collapser::begin_round(Bytes peak, Nanoseconds age) {
    most_collapsed_ = peak + age / kSecond * kCollapsedInASecond;
    rest_ = 0;
    has_candidates_ = false;
}

os::Error Collapser::visit(const PageHeap& heap, Callback<bool&> pause) {
    const os::PageTable table;
    bool must_stop = table.error() != 0;
    heap.for_each_address_range([&](Range address_range) {
        PageMap::for_each_extent(address_range.interior(os::huge_page_size()), [&](Range range, Extent& extent) {
            std::uint8_t seen = extent.state;
            if (must_stop || seen < kWatched) return;
            const auto next = static_cast<std::uint8_t>(visit_extent(heap.backing(), table, range, seen));
            extent.state.compare_exchange_strong(seen, next);  // unless it has changed meanwhile
            pause(must_stop);
        });
    });
    return table.error();
}

unsigned Collapser::visit_extent(const Backing& backing, const os::PageTable& table, Range extent, unsigned state) {
    // What the program has advised or protected is its own business.
    if (PageMap::has_any_mark(extent)) return kUnwatched;
    const auto later = [&](unsigned next) {
        rest_ += kRestAfterLook;
        return next;
    };
    if (table.private_bytes(extent) < extent.size() - extent.size() / 16) return later(kWatched);

    const unsigned rounds = backing.placement().replicate ? kRoundsBeforeReplicatedCollapse : kRoundsBeforeCollapse;
    if (state + 1 < kWatched + rounds || collapsed_ + extent.size() > most_collapsed_) {
        has_candidates_ = true;
        return state + 1 < kWatched + rounds ? state + 1 : later(state);
    }

    const NodeSet nodes = nodes_of(backing, extent);
    if (nodes.empty()) return later(kWatched);
    if (!may_unite(backing, nodes)) return kUnwatched;

    if (!os::can_collapse()) {  // khugepaged does it then, in its own time
        allow_huge_pages(extent);
        return kUnwatched;
    }
    const os::Error error = collapse_extent(extent);
    if (error == EAGAIN && threads_asking > 0) {
        has_candidates_ = true;
        return state;
    }
    if (error == ENOMEM) {
        rest_ += kRestAfterFailure;
        most_collapsed_ = 0;
    }
    if (error != 0) return error == EAGAIN || error == ENOMEM ? later(kWatched) : kUnwatched;
    collapsed_ += extent.size();
    if (nodes.size() > 1) interleave(extent, nodes);
    return kUnwatched;
}

}  // namespace memplace::arena
