// The options' half of TierFitter.

#include "policy/config/fit_tiers.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "policy/base/text.h"

namespace memplace::config {
namespace {

using topology::MemoryNode;

std::vector<Node> neighbours_of(const MemoryNode& from, const topology::Machine& machine) {
    // As in Machine::nearest, locality comes before distance.
    const auto remoteness = [&](Node id) {
        const MemoryNode& to = *std::ranges::find(machine.nodes, id, &MemoryNode::id);
        const auto distance = machine.distances.find({from.id, id});
        return std::tuple(id != from.id, std::ranges::find_first_of(from.cpus, to.cpus) == from.cpus.end(),
                          distance == machine.distances.end() ? kUnlimited : distance->second, id);
    };
    std::vector<Node> neighbours;
    for (const Node id : machine.node_ids()) neighbours.push_back(id);
    std::ranges::sort(neighbours, {}, remoteness);
    return neighbours;
}

}  // namespace

bool shares_out_tiers(const Policy& policy) {
    return policy.budgets.any() || std::ranges::any_of(policy.rules, [](const Rule& rule) {
               return rule.budget != kUnlimited || !rule.spill.empty();
           });
}

TierFitter::TierFitter(const Policy& policy, const topology::Machine& machine, const topology::Kernel& kernel,
                       plan::Builder& builder, std::vector<Shortfall>& shortfalls)
    : budgets_(policy.budgets),
      machine_(machine),
      kernel_(kernel),
      builder_(builder),
      tiers_(builder.plan().tiers),
      slow_nodes_(machine.nodes_of(topology::Tier::kPm)) {
    tiers_.dram_nodes = machine.nodes_of(topology::Tier::kDram);
    tiers_.hbm_nodes = machine.nodes_of(topology::Tier::kHbm);
    tiers_.prefers_many = kernel.prefers_many;
    tiers_.limits.of(plan::Resource::kDram) = resolve(budgets_.dram, topology::Tier::kDram, shortfalls);
    tiers_.limits.of(plan::Resource::kHbm) = resolve(budgets_.hbm, topology::Tier::kHbm, shortfalls);
    fit_directory(shortfalls);
    fit_rest(shortfalls);
    if (shares_out_tiers(policy) || kernel.demotes) describe_nodes();
}

Bytes TierFitter::resolve(const Limit& limit, topology::Tier tier, std::vector<Shortfall>& shortfalls) const {
    if (!limit.given() || machine_.nodes_of(tier).empty()) return kUnlimited;  // its rules say that the tier is absent
    Bytes capacity = 0;
    for (const MemoryNode& node : machine_.nodes) capacity += node.tier == tier ? node.capacity : 0;
    const bool by_cgroup = capacity == 0 || kernel_.capacity.cgroup_limit < capacity;
    const Bytes most = by_cgroup ? kernel_.capacity.cgroup_limit : capacity;
    if (limit.fraction > 0)
        return most == kUnlimited ? most : static_cast<Bytes>(static_cast<double>(most) * limit.fraction);
    if (limit.bytes > most) {
        shortfalls.push_back({limit.line, name_of(tier) + "_budget",
                              (by_cgroup ? "the cgroup allows only " : "this machine has only ") + format_bytes(most) +
                                  ", so that is the budget"});
    }
    return std::min(limit.bytes, most);
}

void TierFitter::fit_directory(std::vector<Shortfall>& shortfalls) {
    if (budgets_.directory.empty()) return;
    const auto lack = [&](const std::string& reason) {
        shortfalls.push_back({budgets_.directory_line, "pm_directory", reason});
    };
    if (const std::string& problem = kernel_.capacity.directory_problem; !problem.empty()) {
        return lack("no file can be made in " + budgets_.directory + " (" + problem + "), so " +
                    (slow_nodes_.empty() ? "dram is" : "the slow nodes are") + " used");
    }
    if (!kernel_.capacity.directory_is_dax)
        lack(budgets_.directory + " is not on a DAX file system, so its pages are cached in DRAM");
    builder_.set(tiers_.directory, budgets_.directory);
    if (budgets_.directory_size.given()) tiers_.limits.of(plan::Resource::kDirectory) = budgets_.directory_size.bytes;
}

void TierFitter::fit_rest(std::vector<Shortfall>& shortfalls) const {
    const Place* place = budgets_.rest;
    if (place == nullptr) return;
    const NodeSet nodes = place->tier ? machine_.nodes_of(*place->tier) : NodeSet{};
    const bool is_absent = place->tier && nodes.empty();
    if (place->is_tier(topology::Tier::kPm) && !tiers_.directory.empty() &&
        (is_absent || !kernel_.binding_refusal.empty()))
        return;  // a rule takes the heap there
    if (!kernel_.binding_refusal.empty() || is_absent) {
        const std::string cause = is_absent ? "this machine has no " + name_of(*place->tier) : kernel_.binding_refusal;
        return shortfalls.push_back({budgets_.rest_line, "rest", cause + ", so pages go where the kernel puts them"});
    }
    tiers_.rest = {place->binding, plan::Resource::kNone, nodes};
}

void TierFitter::describe_nodes() const {
    plan::NodeFacts* facts = builder_.extend(tiers_.nodes, machine_.nodes.size()).data();
    for (const MemoryNode& node : machine_.nodes) {
        const auto known = kernel_.capacity.available.find(node.id);
        const Bytes available = known != kernel_.capacity.available.end() ? known->second : node.capacity;
        facts->id = node.id;
        facts->usable = available - available / 8;  // the kernel keeps a reserve, and page tables need room
        builder_.set(facts->cpus, node.cpus);
        builder_.set(facts++->neighbours, neighbours_of(node, machine_));
    }
}

}  // namespace memplace::config
