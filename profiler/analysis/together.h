// The peak of several sites together, which is less than the sum of their peaks unless they all peak at once.
#pragma once

#include <vector>

#include "profiler/analysis/summary.h"

namespace memplace::analysis {

/// Sets each group's totals from its sites. No site may be in two groups.
///
/// The peak is the most that the group held at one time in the processes whose levels the model has kept. In any
/// others, its sites are taken to overlap as much.
void add_up(const Model& model, std::vector<Group>& groups);

/// The same for one group.
Totals together(const Model& model, const std::vector<const Site*>& sites);

}  // namespace memplace::analysis
