#include "interposer/arena/speculation.h"

#include "interposer/arena/huge_pages.h"
#include "interposer/arena/page_heap.h"
#include "interposer/arena/page_map.h"
#include "interposer/os/page_state.h"
#include "policy/base/hash.h"

namespace memplace::arena {
namespace {

/// The program has this many of the helper's rounds to fill a block, unless memory is short.
constexpr std::uint8_t kRoundsToFill = 4;

void settle(PageMap::Extent& extent) {
    if (extent.rounds_on_trust.exchange(0) != 0) totals.on_trust -= os::huge_page_size();
}

/// By two of its pages.
bool looks_filled(Range extent) {
    for (std::size_t half = 0; half < 2; ++half) {
        const Bytes offset = Hash().add(extent.begin).add(half).value() % (extent.size() / 2);
        if (os::reads_as_zeroes(round_down(extent.begin + half * extent.size() / 2 + offset, os::page_size())))
            return false;
    }
    return true;
}

}  // namespace

void begin_speculation(Range block) {
    PageMap::for_each_extent(block.interior(os::huge_page_size()), [](Range range, PageMap::Extent& extent) {
        totals.on_trust += range.size();
        if (extent.rounds_on_trust.exchange(1) != 0) totals.on_trust -= range.size();
    });
}

void end_speculation(Range block) {
    PageMap::for_each_extent(extents_around(block), [](Range, PageMap::Extent& extent) { settle(extent); });
}

void check_speculation(const PageHeap& heap, bool at_once) {
    const os::PageTable table;
    heap.for_each_address_range([&](Range address_range) {
        PageMap::for_each_extent(
            address_range.interior(os::huge_page_size()), [&](Range range, PageMap::Extent& extent) {
                std::uint8_t rounds = extent.rounds_on_trust;
                if (rounds == 0) return;
                if (!at_once && rounds < kRoundsToFill) {
                    extent.rounds_on_trust.compare_exchange_strong(rounds, static_cast<std::uint8_t>(rounds + 1));
                    return;
                }
                const bool is_there = table.private_bytes(range) == range.size();
                if (!is_there || !looks_filled(range)) {
                    withdraw_huge_pages(range);
                    // Splitting a huge page is the one way to drop pages of zeroes that the program may write at any
                    // time.
                    if (is_there && collapse_extent(range) == 0) os::split_huge_page(range.begin);
                    watch_extents(range);
                }
                settle(extent);
            });
    });
}

}  // namespace memplace::arena
