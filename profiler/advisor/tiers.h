// The budgets of a machine's tiers: those that the user gives, or those that their capacities set.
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
    /// Optane reads 39 GB/s, and writes 13.
    double cost_of_write() const { return write_cost.value_or(dram ? 3 : 1); }
    /// Those that are given, the fastest first.
    std::vector<std::pair<topology::Tier, Budget>> by_tier() const;

    std::optional<Budget> dram;
    std::optional<Budget> hbm;
    std::optional<double> write_cost;  ///< of the slow tier, in reads, if the machine states it
    bool temporaries_first = false;    ///< however little they are used
};

/// From the values of --dram-budget and --budget. Throws InputError.
Budgets parse_budgets(const std::string& dram_budget, const std::vector<std::string>& budgets);

/// A budget for each tier that a host's heap would overflow, if there is a slower one. Left alone, the kernel would
/// send there whatever comes last.
Budgets budgets_by_capacity(const analysis::Model& model, const topology::Machine& machine);

/// For a heap that fits in the fastest tier. Sets the rules' `tier` and `why_tier`, if the machine has several.
void choose_tiers(const Target& target, Advice& advice);

}  // namespace memplace::advisor
