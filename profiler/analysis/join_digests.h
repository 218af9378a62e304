// Fills in the parts of a model that come from the digests of its processes.
#pragma once

#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// The model has its processes, its totals and its named sites.
void join_digests(Model& model);

}  // namespace memplace::analysis
