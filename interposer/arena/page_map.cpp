#include "interposer/arena/page_map.h"

#include <algorithm>

#include "interposer/os/memory.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"

namespace memplace::arena {
namespace {

constinit Mutex page_map_mutex;

}  // namespace

void PageMap::widen(Range range) {
    const Lock lock(page_map_mutex);
    if (range.begin < lowest_) lowest_ = range.begin;
    if (range.end > highest_) highest_ = range.end;
}

bool PageMap::prepare(Range range) {
    if ((range.end - 1) >> kAddressBits != 0) return false;
    const Lock lock(page_map_mutex);
    for (Address index = range.begin >> kLeafBits; index <= (range.end - 1) >> kLeafBits; ++index) {
        if (root_[index] == nullptr) root_[index] = metadata::create_array<Leaf>(1).data();
        if (root_[index] == nullptr) return false;
    }
    return true;
}

/// Calls `each` with the words that have the marks of the range's pages, and with their bits in each.
template <typename Each>
void PageMap::for_each_word(Range range, Mark mark, const Each& each) {
    constexpr Bytes kWordReach = 64 * kPage;
    const Address end = std::min(range.end, Address{1} << kAddressBits);
    for (Address begin = round_down(range.begin, kPage); begin < end;) {
        Leaf* leaf = leaf_of(begin);
        const Address next = round_up(begin + 1, leaf == nullptr ? kLeafReach : kWordReach);
        if (leaf != nullptr) {
            const Bytes pages = (round_up(std::min(next, end), kPage) - begin) / kPage;
            each(leaf->marks[static_cast<std::size_t>(mark)][slot_of(begin) / 64],
                 ~std::uint64_t{0} >> (64 - pages) << slot_of(begin) % 64);
        }
        begin = next;
    }
}

void PageMap::mark(Range range, Mark mark) {
    for_each_word(range, mark, [&](std::atomic<std::uint64_t>& word, std::uint64_t bits) {
        if (!is_in_use(mark)) marks_in_use_[static_cast<std::size_t>(mark)] = true;
        word |= bits;
    });
}

void PageMap::unmark(Range range, Mark mark) {
    if (!is_in_use(mark)) return;
    for_each_word(range, mark, [](std::atomic<std::uint64_t>& word, std::uint64_t bits) {
        if ((word.load(std::memory_order_relaxed) & bits) != 0) word &= ~bits;
    });
}

void PageMap::unmark_all(Range range) {
    for (std::size_t mark = 0; mark < kMarks; ++mark) unmark(range, static_cast<Mark>(mark));
}

bool PageMap::find_mark(Range range, Mark mark) {
    std::uint64_t found = 0;
    for_each_word(range, mark, [&](const std::atomic<std::uint64_t>& word, std::uint64_t bits) {
        found |= word.load(std::memory_order_relaxed) & bits;
    });
    return found != 0;
}

void PageMap::for_each_extent(Range extents, Callback<Range, Extent&> each) {
    const Bytes size = os::huge_page_size();
    for (Address begin = extents.begin; begin < extents.end;) {
        Extent* extent = extent_at(begin);
        if (extent != nullptr) each({begin, begin + size}, *extent);
        begin = round_up(begin + 1, extent != nullptr ? size : std::max(kLeafReach, size));
    }
}

bool PageMap::has_any_mark(Range range) {
    for (std::size_t mark = 0; mark < kMarks; ++mark) {
        if (is_marked(range, static_cast<Mark>(mark))) return true;
    }
    return false;
}

}  // namespace memplace::arena
