// Gets pages onto a node that is full of page cache. Any thread may call these; none allocates or changes errno, and
// each needs about 32 KiB of stack.
//
// A fault under MPOL_PREFERRED, MPOL_INTERLEAVE or MPOL_LOCAL goes to another node before it reclaims anything.
// MPOL_BIND reclaims, but calls the OOM killer when that fails. Only move_pages reclaims and then simply gives up, so
// everything here is made of that.
#pragma once

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::reclaim {

/// This bounds the time, and the cache, that a large block costs if it is never filled.
inline constexpr Bytes kMostFreed = kGiB;

/// Has the kernel drop page cache until `wanted` bytes of the node are free for faults, as far as there is cache to
/// drop. That costs as much as filling and copying so many bytes, unless they are free already.
void free_up(Node node, Bytes wanted);

/// Moves the range's pages that lie outside `nodes` to those nodes in turn, as far as they have room. Returns whether
/// nearly all are there afterwards.
bool gather_on(const NodeSet& nodes, Range range);

}  // namespace memplace::reclaim
