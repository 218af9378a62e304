// Writes a policy from a profile.
#pragma once

#include <string>

#include "policy/topology/machine.h"
#include "profiler/advisor/tiers.h"
#include "profiler/analysis/model.h"

namespace memplace::advisor {

/// Where the policy is to run.
struct Target {
    topology::Machine machine;
    bool huge_pages = true;  ///< the kernel offers transparent huge pages
    Budgets budgets;
};

/// A short policy file. A comment gives each rule's evidence, and every rule matches something in the profile.
std::string advise(const analysis::Model& model, const Target& target);

}  // namespace memplace::advisor
