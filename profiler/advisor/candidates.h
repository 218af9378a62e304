// Chooses the objects that deserve a rule of their own.
#pragma once

#include <vector>

#include "profiler/advisor/need.h"
#include "profiler/analysis/summary.h"

namespace memplace::advisor {

/// A rule that names a function makes every block from its `min_size` up pay for finding its site.
/// This is the least size at which that costs under half a percent of the run.
Bytes least_affordable_size(const analysis::Model& model);

/// Whether the sites hold enough for a rule to gain anything by meeting this need.
bool is_worth_a_rule(const analysis::Model& model, const Sites& sites, Need need);

/// Those of a function's sites that have one need.
struct Candidate : analysis::Group {
    Need need = Need::kNothingKnown;
};

/// The weightiest first, each without its sites of blocks under `least_size`.
std::vector<Candidate> candidates(const analysis::Model& model, const Needs& needs, Bytes least_size);

}  // namespace memplace::advisor
