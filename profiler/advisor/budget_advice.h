// The advice for a program that may have only so much of a fast tier: a rule for each object, the worthiest first, with
// the place that it needs within its tier.
#pragma once

#include "profiler/advisor/matcher.h"

namespace memplace::advisor {

/// The target has a budget.
Advice advise_within_budgets(const analysis::Model& model, const Target& target, const Needs& needs, Matcher& matcher,
                             std::size_t most_objects);

}  // namespace memplace::advisor
