// Writes a policy from a profile.
#pragma once

#include <string>
#include <vector>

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

struct Advised {
    /// A short policy file. A comment gives each rule's evidence, and every rule matches something in the profile.
    std::string policy;
    /// Its comments have these two as well: what the profile cannot answer, and with a budget, a table of what that
    /// buys.
    std::vector<std::string> doubts;
    std::string prediction;
};

Advised advise_in_full(const analysis::Model& model, Target target, Rules which);

inline std::string advise(const analysis::Model& model, const Target& target,
                          Rules which = Rules::kThatChangeSomething) {
    return advise_in_full(model, target, which).policy;
}

}  // namespace memplace::advisor
