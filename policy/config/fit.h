// Turns a policy into the plan for one machine. Where the machine cannot do what a rule asks, the rule gets the nearest
// thing that it can do, and the reason is recorded. Only probe_for makes system calls.
#pragma once

#include <string>
#include <vector>

#include "policy/config/policy.h"
#include "policy/plan/builder.h"
#include "policy/topology/kernel.h"

namespace memplace::config {

/// Something that the policy asks for and will not get.
struct Shortfall {
    unsigned line = 0;
    std::string subject;  ///< such as `rule "fields"`
    std::string reason;
};

/// If not, `fit` ignores its machine, and the time to load one can be saved.
bool needs_machine(const Policy& policy);

/// Asks this host all that the policy needs to know. It is the one function here that is not pure.
topology::Kernel probe_for(const Policy& policy, const topology::Machine& machine);

/// Puts the policy's rules and options into the plan.
std::vector<Shortfall> fit(const Policy& policy, topology::Machine machine, const topology::Kernel& kernel,
                           plan::Builder& builder);

/// One line for them all, which gives each reason once.
std::string describe(const Policy& policy, const std::vector<Shortfall>& shortfalls);

/// The end of an error about shortfalls: what to write in place of nodes that the machine lacks, if the policy has any.
std::string suggest_nodes(const Policy& policy, const topology::Machine& machine);

}  // namespace memplace::config
