// Allocations and releases that the fast path could not pass on: finds the rule, and has the block placed and watched.
// Any thread may call these at any time, before our start too.
#pragma once

#include "interposer/site/site.h"

namespace memplace::runtime {

/// Makes the program's request of the next allocator.
using NextAllocation = void* (*)(Bytes size, Bytes alignment);

/// `site` may be null if it is not known yet.
void* allocate_by_rules(Bytes size, Bytes alignment, bool zeroed, NextAllocation from_next, const site::Site* site);
void* reallocate_by_rules(void* block, Bytes size);
void release_by_address(void* block);

}  // namespace memplace::runtime
