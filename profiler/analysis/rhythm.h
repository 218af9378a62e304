// Finds a program's main loop from the allocations that recur.
//
// A series has a rhythm if its births come in clusters at even distances. It may have several, as for the boxes of a
// step and for the steps. The rhythms then vote for their counts. One that lasts for much of the run and until late in
// it, and that many series share, is the main loop: the loops of a set-up end early, and an inner one pauses.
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
