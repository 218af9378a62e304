// Gives a heap's memory transparent huge pages only where they cost neither memory nor locality.
//
// The heap is advised against huge pages, so first touch takes small ones, and pages that the program discards stay
// gone. An extent, which is the range that one huge page covers, is collapsed once nearly all of it is there, on one
// node. Only blocks that are expected to be filled take huge pages at their first touch.
#pragma once

#include "interposer/base/callback.h"
#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {
class PageTable;
}

namespace memplace::arena {

class Backing;
class PageHeap;

/// Where threads of two nodes share out a block, the huge page at their boundary goes to one of them. From this many
/// huge pages on, that misplaces little.
inline constexpr Bytes kLeastExtentsToShareOut = 64;

// Any thread may call these, in a signal handler too.

/// The extents that the range touches.
Range extents_around(Range range);
/// Has the collapser look at the extents that the range touches.
void watch_extents(Range range);
/// The range is about to be unmapped.
void forget_extents(Range range);
/// Lets the first touch take huge pages, in the extents that lie within the range. False if there are none, or if that
/// would take too many mappings.
bool allow_huge_pages(Range range);
/// Undoes that in the extents that the range touches. Those that have a huge page keep it.
void withdraw_huge_pages(Range range);
/// For an extent that is not allowed huge pages, and stays so.
os::Error collapse_extent(Range extent);
/// For a dense extent that is no heap's. The program's own advice holds there, and stays as it is where the kernel can
/// collapse on request.
void collapse_in_place(const Backing& backing, Range extent);
/// As os::is_one_mapping, but not misled by a collapse that is under way.
bool is_one_mapping(Range range);

/// For the helper thread alone.
class Collapser {
public:
    /// Looks at each watched extent of the heap, until `pause` sets its flag. Returns why it cannot, if so.
    os::Error visit(const PageHeap& heap, Callback<bool&> pause);

    /// Call it before a round of visits, with the most that the heaps have held and the helper's age.
    void begin_round(Bytes peak, Nanoseconds age);
    /// Whether an extent has been found dense in this round, and waits for a later one.
    bool has_candidates() const { return has_candidates_; }
    /// How long to wait after this round, so that looking in vain takes about half a percent of the time.
    Nanoseconds rest() const { return rest_; }

private:
    /// Returns the extent's next state.
    unsigned visit_extent(const Backing& backing, const os::PageTable& table, Range extent, unsigned state);

    Bytes collapsed_ = 0;
    Bytes most_collapsed_ = 0;
    Nanoseconds rest_ = 0;
    bool has_candidates_ = false;
};

}  // namespace memplace::arena
