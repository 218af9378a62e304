#include "interposer/arena/evidence.h"

#include <algorithm>
#include <array>

#include "interposer/arena/huge_pages.h"
#include "interposer/arena/page_heap.h"
#include "interposer/arena/page_map.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/page_state.h"
#include "policy/base/hash.h"

namespace memplace::arena {
namespace {

/// A page from the `index`th of `count` equal parts of the range, picked so that no stride of the program's fools it.
Address sample_page(Range range, Bytes index, Bytes count) {
    const Bytes part = range.size() / count;
    return round_down(range.begin + index * part + Hash().add(range.begin).add(index).value() % part, os::page_size());
}

/// Whether at most `most_empty` of 32 pages hold only zeroes. That a page is resident says nothing if we have cleared
/// it, if it came with a huge page, or if the program has only read it.
bool is_filled(Range pages, unsigned most_empty) {
    constexpr Bytes kSamples = 32;
    unsigned empty = 0;
    for (std::size_t index = 0; index < kSamples && empty <= most_empty; ++index) {
        const Address page = sample_page(pages, index, kSamples);
        empty += is_zero({page, page + os::page_size()}) ? 1 : 0;
    }
    return empty <= most_empty;
}

bool is_dense(const Use& use, Range pages) {
    if (use.requested >= kLargestMmapThreshold) return is_filled(pages, 2);
    if (os::touched_bytes(pages) < pages.size() / 2) return false;
    return !(use.is_zeroed || use.has_huge_faults) || is_filled(pages, 16);
}

/// The nodes of some pages of the range.
NodeSet sample_nodes(Range range) {
    constexpr std::size_t kSamples = 16;
    std::array<Address, kSamples> pages;
    std::array<int, kSamples> nodes;
    for (std::size_t index = 0; index < kSamples; ++index) pages[index] = sample_page(range, index, kSamples);
    NodeSet found;
    if (os::locate_pages(pages, nodes) != 0) return found;
    for (const int node : nodes) {
        if (node >= 0) found.insert(static_cast<Node>(node));
    }
    return found;
}

bool suits_huge_pages(Range pages, bool is_spread) {
    constexpr Bytes kSamples = 16;
    const Bytes huge = os::huge_page_size();
    const Range interior = pages.interior(huge);
    if (interior.empty() || (is_spread && interior.size() < kLeastExtentsToShareOut * huge)) return false;
    unsigned doubtful = 0;
    for (std::size_t index = 0; index < kSamples && doubtful < 2; ++index) {
        const Address begin = round_down(sample_page(interior, index, kSamples), huge);
        doubtful += sample_nodes({begin, begin + huge}).size() == 1 ? 0 : 1;
    }
    return doubtful < 2;
}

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

Evidence examine(const Span& block, std::optional<Node> home) {
    const Range pages = Range{block.block, block.block + block.use.requested}.interior(os::page_size());
    if (pages.empty()) return {};
    Evidence evidence{.is_dense = is_dense(block.use, pages)};
    if (!home || block.use.requested < kSmallestFirstTouched) return evidence;
    evidence.is_spread = !(sample_nodes(pages) - NodeSet{*home}).empty();
    if (block.use.requested >= kLargestMmapThreshold && evidence.is_dense)
        evidence.suits_huge_pages = suits_huge_pages(pages, evidence.is_spread);
    return evidence;
}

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
