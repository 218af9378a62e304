// Predicts how much of a program's waiting for memory the fast tier serves, under the advice and at other budgets.
#pragma once

#include <span>
#include <string>

#include "profiler/advisor/ranking.h"
#include "profiler/advisor/rule.h"

namespace memplace::advisor {

/// The fastest tier that has a budget.
struct FastTier {
    topology::Tier tier;
    double budget;
    double served;  ///< of the objects' stalls, under the advised rules
};

/// Sets the advice's prediction, and adds the same to its notes.
void predict(const analysis::Model& model, std::span<const Object> ranked, const FastTier& fast, Advice& advice);

/// "DRAM", "HBM" or "the slow tier".
std::string title_of(topology::Tier tier);
/// "12%", or "under 1%".
std::string rough_percent(double share);

}  // namespace memplace::advisor
