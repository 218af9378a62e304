#include "interposer/arena/evidence.h"

#include <algorithm>
#include <array>

#include "interposer/arena/huge_pages.h"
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

}  // namespace memplace::arena
