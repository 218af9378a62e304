// Finds a program's main loop from call sites that allocate at regular intervals.
//
// A site has a rhythm if its allocations come in evenly spaced clusters. It may have several, such as one for the boxes
// of a time step and one for the steps. Each rhythm votes for its number of clusters. The main loop is the one that
// many sites share, that lasts for much of the run, and that goes on until near its end: the loops of a set-up end
// early, and an inner loop pauses.
#pragma once

#include <optional>
#include <vector>

#include "profiler/read/trace.h"

namespace memplace::analysis {

struct Loop {
    std::size_t series = 0;  ///< whose births start the iterations
    std::uint64_t count = 0;
    bool is_estimate = false;
    std::vector<format::IterationRecord> starts;  ///< of as many iterations as the trace tells apart
};

std::optional<Loop> find_loop(const read::Trace& trace, Nanoseconds duration);

}  // namespace memplace::analysis
