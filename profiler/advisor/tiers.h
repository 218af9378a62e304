// Chooses a tier for the rules whose sizes and lifetimes justify one.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/config/budgets.h"
#include "profiler/advisor/rule.h"

namespace memplace::advisor {

struct Target;

struct Budget {
    /// In bytes, for one host.
    double on(const topology::Machine& machine, topology::Tier tier) const;

    std::string text;  ///< as the user wrote it, and the policy will
    config::Limit limit;
};

/// How much of each tier the program may use.
struct Budgets {
    bool any() const { return dram || hbm; }
    /// The one that takes what the budgets do not.
    topology::Tier slow_tier() const { return dram ? topology::Tier::kPm : topology::Tier::kDram; }
    /// Those that are given, the fastest first.
    std::vector<std::pair<topology::Tier, Budget>> by_tier() const;

    std::optional<Budget> dram;
    std::optional<Budget> hbm;
    std::optional<double> write_cost;  ///< of the slow tier, in reads, if the machine states it
    bool temporaries_first = false;    ///< however little they are used
};

/// From the values of --dram-budget and --budget. Throws InputError.
Budgets parse_budgets(const std::string& dram_budget, const std::vector<std::string>& budgets);

/// For a target without budgets. Sets the rules' `tier` and `why_tier`. On a machine with one tier it changes nothing.
void choose_tiers(const analysis::Model& model, const Target& target, Advice& advice);

}  // namespace memplace::advisor
