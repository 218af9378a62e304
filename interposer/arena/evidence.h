// Asks the kernel, as a block is freed, how much of it was touched and from which nodes. Any thread may call it, with
// no lock held.
#pragma once

#include "interposer/arena/recycling.h"
#include "policy/base/node_set.h"

namespace memplace::arena {

/// `home` is the heap's node, if first touch decides where its pages go.
Evidence examine(const Span& block, std::optional<Node> home);

}  // namespace memplace::arena
