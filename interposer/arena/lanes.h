// Hands out stretches of the address space for heaps to grow in. Any thread may call it.
//
// Nothing is reserved, so a limit on address space is not used up. A lane is only a place where mappings are likely to
// succeed: far from where the kernel puts others. A heap then grows as one mapping, and `free` can tell foreign blocks
// by one comparison.
#pragma once

#include "policy/base/units.h"

namespace memplace::arena {

/// At least `size` bytes, aligned to 1 GiB. Empty when they are used up.
Range claim_lane(Bytes size);

}  // namespace memplace::arena
