// A site that has filled its large blocks gets the next one on pages that are already there, or on huge ones. Should it
// use this block only sparsely, more is resident than with glibc. This finds such extents, and gives back what it can.
#pragma once

#include "policy/base/units.h"

namespace memplace::arena {

class PageHeap;

// Any thread may call these two, for the extents that lie within a block.
void begin_speculation(Range block);
void end_speculation(Range block);

/// For the helper thread. Checks the extents that have waited for some rounds, or with `at_once` all of them.
void check_speculation(const PageHeap& heap, bool at_once);

}  // namespace memplace::arena
