// Finds out how a block has been used, as it is freed. Any thread may call it, with no lock held.
#pragma once

#include "interposer/arena/recycling.h"
#include "policy/base/node_set.h"

namespace memplace::arena {

/// `home` is the heap's node, if first touch decides where its pages go.
Evidence examine(const Span& block, std::optional<Node> home);

}  // namespace memplace::arena
