// Looks at this process without disturbing it. Safe in a signal handler; none allocates or changes errno.
#pragma once

#include <span>

#include "policy/base/units.h"

namespace memplace::os {

struct Residence {
    Bytes peak = 0;
    Bytes mapped = 0;  ///< now, in files and shared memory
};
Residence residence();

struct ThreadCount {
    unsigned working = 0;  ///< those that have used a fair part of the CPU time of the busiest
    unsigned unbound = 0;  ///< of those, the ones that may run on every CPU, or on more than a node has
};
ThreadCount count_working_threads();

/// Fills `into` with 16 evenly spread parts of `range`. False, not a fault, if one cannot be read.
bool read_spread(Range range, std::span<char> into);

/// Copies from any address of this process, and fails where a load would fault or touch a device.
bool read_safely(Address from, std::span<std::byte> into);

}  // namespace memplace::os
