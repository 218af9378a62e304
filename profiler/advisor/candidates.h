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
    Need need = Need::kNothing;
};

/// A function may allocate a table in one place and a tally in another. Sites with too few samples to tell go with the
/// largest part, unless they would then be replicated though written or unused.
std::vector<Candidate> split_by_need(const analysis::Model& model, const Needs& needs, const analysis::Group& group);

/// The `most` weightiest, in that order, each without its sites of blocks under `least_size`.
std::vector<Candidate> candidates(const analysis::Model& model, const Needs& needs, Bytes least_size, std::size_t most);

}  // namespace memplace::advisor
