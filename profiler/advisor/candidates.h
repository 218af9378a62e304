// Chooses the objects that deserve a rule of their own.
#pragma once

#include <vector>

#include "profiler/analysis/summary.h"

namespace memplace::advisor {

/// A rule that names a function makes every block from its `min_size` up pay for finding its site.
/// This is the least size at which that costs under half a percent of the run.
Bytes least_affordable_size(const analysis::Model& model);

/// The weightiest first, each without its sites of blocks under `least_size`.
std::vector<analysis::Group> candidates(const analysis::Model& model, Bytes least_size);

}  // namespace memplace::advisor
