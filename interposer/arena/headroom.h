// Keeps memory free on a node for the pages that have been handed out for it and not yet touched. Without that, a node
// that is full of page cache sends them elsewhere: see os/reclaim.h. Any thread may call these.
//
// It can only try: other processes take from the same free memory, and a block may be far larger than is worth freeing
// on the chance that it will be filled. strays.h mends what it misses.
#pragma once

#include "policy/base/node_set.h"
#include "policy/base/units.h"
#include "policy/plan/binding.h"

namespace memplace::arena::headroom {

/// That many bytes are about to be handed out under that policy. It may be called under a lock.
void promise(plan::Binding binding, const NodeSet& nodes, Bytes size);
/// They have been given back, perhaps untouched.
void withdraw(const NodeSet& nodes, Bytes size);

/// Frees what has been promised. The caller holds no lock. It makes no system call while the last look still holds.
void provide();

/// How much has been promised while a node held much page cache, so that pages may have strayed.
Bytes bytes_at_risk();

void after_fork_in_child();

}  // namespace memplace::arena::headroom
