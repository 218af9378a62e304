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
    bool is_described = false;  ///< by a file, so the profile may not show where threads would run on it
};

/// The machine of an hwloc file, or this one if the path is empty. Throws InputError.
Target target_for(const std::string& machine_xml);

/// Which of the main objects get a rule.
enum class Rules { kThatChangeSomething, kForEachObject };

/// A short policy file. A comment gives each rule's evidence, and every rule matches something in the profile.
std::string advise(const analysis::Model& model, const Target& target, Rules which = Rules::kThatChangeSomething);

}  // namespace memplace::advisor
