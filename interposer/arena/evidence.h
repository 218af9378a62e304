// Asks the kernel how much of a block the program has touched, and from which nodes.
//
// A site that has filled its large blocks gets the next one on pages that are already there, or on huge ones. That is a
// speculation: should it use this block only sparsely, more is resident than with glibc. So such extents are checked
// later, and what can be is given back.
#pragma once

#include "interposer/arena/recycling.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::arena {

/// Call it as a block is freed, from any thread and with no lock held. `home` is the heap's node, if first touch
/// decides where its pages go.
Evidence examine(const Span& block, std::optional<Node> home);

class PageHeap;

// Any thread may call these two, for the extents that lie within a block.
void begin_speculation(Range block);
void end_speculation(Range block);

/// For the helper thread. Checks the extents that have waited for some rounds, or with `at_once` all of them.
void check_speculation(const PageHeap& heap, bool at_once);

}  // namespace memplace::arena
