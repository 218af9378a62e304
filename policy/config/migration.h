// Reads and writes a policy's [migration] table, and chooses the tiers for rules with `place = "migrate"`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/base/copy_bandwidth.h"
#include "policy/topology/machine.h"

namespace memplace::plan {
class Builder;
struct Rule;
}  // namespace memplace::plan

namespace memplace::topology {
struct Kernel;
}

namespace memplace::config {

class Value;
struct Policy;
struct Rule;
struct Shortfall;

/// Bandwidths are in bytes a second.
struct Migration {
    bool operator==(const Migration&) const = default;

    std::vector<CopyBandwidth> copy;  ///< with one helper, two, and so on
    CopyBandwidth peak;
    std::optional<double> program_bandwidth;
    unsigned helpers = 0;
};

/// Throws Fault.
Migration read_migration(const Value& table);
/// The table, as read_migration takes it.
std::string format_migration(const Migration& table);

/// Throws a Fault if a migrating rule's budget is too small. `lines` has the line of each key that was given.
void check_migration(const Rule& rule, const std::map<std::string, unsigned>& lines);

struct TierPair {
    topology::Tier slow;
    topology::Tier fast;
};
/// PM and DRAM, or else DRAM and HBM. Nothing on a machine with one tier.
std::optional<TierPair> migration_tiers(const topology::Machine& machine);

/// Completes the plan's migrating rules, whose `nodes` are fitted already.
void fit_migration(const Policy& policy, const topology::Machine& machine, const topology::Kernel& kernel,
                   plan::Builder& builder, plan::Rule* planned, std::vector<Shortfall>& shortfalls);

}  // namespace memplace::config
