// The advice for a program that may have only so much of a fast tier: a rule for each object, the worthiest first.
#pragma once

#include <string>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

/// The target has a budget.
Advice advise_within_budgets(const analysis::Model& model, const Target& target, const Needs& needs);

/// A table of the share of accesses that the fastest tier with a budget serves, at several sizes of it, or a line that
/// says why there is none.
std::string predicted_shares(const analysis::Model& model, const Target& target);

}  // namespace memplace::advisor
