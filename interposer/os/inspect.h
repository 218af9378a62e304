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

struct ThreadCensus {
    unsigned working = 0;  ///< those that have used a fair part of the CPU time of the busiest
    unsigned unbound = 0;  ///< of those, the ones that may run on every CPU, or on more than a node has
};
ThreadCensus count_working_threads();

/// Fills `into` with 16 evenly spread parts of `range`. False, not a fault, if one cannot be read.
bool read_spread(Range range, std::span<char> into);

/// For each page its node, or a negative number. False if the kernel will not say.
bool nodes_of_pages(std::span<const Address> pages, std::span<int> nodes);

/// Counts an event in this thread and in those that it starts from now on. Its descriptor is checked at each use,
/// since the program may have closed it and reused the number.
class EventCounter {
public:
    /// As perf_event_open numbers them. False if the machine has no such counter, or will not lend it.
    bool open(std::uint32_t type, std::uint64_t event);
    /// Since the last call.
    std::uint64_t take();

private:
    long descriptor_ = -1;
    std::uint64_t id_ = 0;
    std::uint64_t taken_ = 0;
};

}  // namespace memplace::os
