// Chooses a tier for the rules whose sizes and lifetimes justify one.
#pragma once

#include <vector>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

/// Sets `tier` and `why_tier`. On a machine with one tier it changes nothing.
void choose_tiers(const analysis::Model& model, const topology::Machine& machine, std::vector<Rule>& rules);

}  // namespace memplace::advisor
