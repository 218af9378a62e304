// The part of `fit` that applies budgets. It gives each rule its levels: the places that its blocks fill in turn, each
// up to a limit. It also turns options.rest into the process's memory policy. It makes no system calls.
#pragma once

#include "policy/config/fit.h"

namespace memplace::config {

/// Whether any option or key of the policy needs to know what the host has room for.
bool shares_out_tiers(const Policy& policy);

class TierFitter {
public:
    /// Fills in the plan's limits, and adds to `shortfalls` what it cannot give of the options.
    TierFitter(const Policy& policy, const topology::Machine& machine, const topology::Kernel& kernel,
               plan::Builder& builder, std::vector<Shortfall>& shortfalls);

    /// The rule with the nodes that the options imply for it.
    Rule adapted(const Rule& rule) const;
    /// Completes a rule whose own place is fitted already. Returns what it cannot have, if anything.
    std::string fill(const Rule& rule, plan::Rule& planned) const;

private:
    Bytes resolve(const Limit& limit, topology::Tier tier, std::vector<Shortfall>& shortfalls) const;
    void fit_directory(std::vector<Shortfall>& shortfalls);
    void fit_rest(std::vector<Shortfall>& shortfalls) const;
    void describe_nodes() const;

    /// Such a rule starts in HBM and spills to DRAM, and then exchanges what is hot for what is cold.
    bool chooses_for_hbm(const Rule& rule) const;
    bool goes_to_directory(const Rule& rule) const;
    bool is_limited(const plan::Level& level) const;
    plan::Resource resource_of(const NodeSet& nodes) const;
    plan::Level level_on(const NodeSet& nodes) const;
    plan::Level own_level(const Rule& rule, const plan::Placement& placement) const;
    std::vector<plan::Level> levels_of(const Rule& rule, const plan::Placement& placement, std::string& reason) const;

    const Budgets& budgets_;
    const topology::Machine& machine_;
    const topology::Kernel& kernel_;
    plan::Builder& builder_;
    plan::Tiers& tiers_;
    NodeSet slow_nodes_;
};

}  // namespace memplace::config
