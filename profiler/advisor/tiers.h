// Chooses a tier for the rules whose sizes and lifetimes justify one.
#pragma once

#include <string>
#include <vector>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

struct Target;

/// How much of each tier the program may use.
struct Budgets {};

/// From the values of --dram-budget and --budget. Throws InputError.
Budgets parse_budgets(const std::string& dram_budget, const std::vector<std::string>& budgets);

/// Sets the rules' `tier` and `why_tier`. On a machine with one tier it changes nothing.
void choose_tiers(const analysis::Model& model, const Target& target, Advice& advice);

}  // namespace memplace::advisor
