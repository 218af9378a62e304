// Finds the iterations of one process, and joins those of several.
#pragma once

#include <vector>

#include "profiler/analysis/course.h"
#include "profiler/read/profile.h"

namespace memplace::analysis {

/// As they were named or marked; else from the allocations that recur.
Iterations iterations_of(const read::Process& process, const std::vector<read::Stack>& stacks);

/// The longest life that counts as within one of these iterations, where only their times are known.
Nanoseconds longest_short_life(const Iterations& iterations);

/// Adds the allocations and frees of another process to each row, if it has about as many iterations.
void add_iterations(Iterations& sum, const Iterations& other);

}  // namespace memplace::analysis
