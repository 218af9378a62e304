// What --auto and --learned add to a policy and its plan. Failures throw InputError.
#pragma once

#include "tools/plan/compile.h"

namespace memplace::tools {

/// The policy of --auto, whose one rule goes after the user's own.
inline constexpr std::string_view kAutomaticPolicy = R"(version = 1

[[rule]]
name = "auto"
source = "any"
place = "auto"
)";

/// Whether `auto` has anything to decide for a lone process.
inline bool offers_choice(const topology::Machine& machine) {
    return (machine.node_ids() - machine.nodes_of(topology::Tier::kGpu)).size() > 1;
}

/// Where there is nothing to decide, that is the rule of the built-in policy.
void add_last_rule(config::Policy& policy, const topology::Machine& machine);

/// `policy` is the user's own, without that rule.
void add_learning(const Settings& settings, const config::Policy& policy, plan::Builder& builder);

}  // namespace memplace::tools
