// Reads the settings that limit the use of a tier: `spill` and `space` in a rule, and `dram_budget`, `hbm_budget`,
// `pm_directory`, `pm_size` and `rest` in [options]. fit_tiers.h applies them to a machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/plan/tiers.h"
#include "policy/topology/machine.h"

namespace memplace::config {

class Value;
struct Place;
struct Policy;

/// A tier, some nodes, or with neither the process's default.
struct SpillTarget {
    std::optional<topology::Tier> tier;
    NodeSet nodes;
};

/// A size, or a part of what the machine has.
struct Limit {
    bool given() const { return line != 0; }

    Bytes bytes = 0;
    double fraction = 0;
    unsigned line = 0;
};

/// "48 GiB" or "50%". Throws InputError.
Limit parse_limit(const std::string& text);

/// Of [options].
struct Budgets {
    void read_rest(const Value& value);
    void read_directory(const Value& value, const std::string& policy_path);
    bool any() const { return dram.given() || hbm.given() || rest != nullptr || !directory.empty(); }

    Limit dram;
    Limit hbm;
    Limit directory_size;
    std::string directory;
    unsigned directory_line = 0;
    const Place* rest = nullptr;
    unsigned rest_line = 0;
};

// Each throws a Fault.
Limit read_limit(const Value& value);
std::vector<SpillTarget> read_spill(const Value& value);
plan::Space read_space(const Value& value);
/// Call it when the whole policy is read. It adds the rule that `rest` stands for, where that needs one.
void complete_budgets(Policy& policy);

}  // namespace memplace::config
