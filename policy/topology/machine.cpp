#include "policy/topology/machine.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace memplace::topology {

std::string name_of(Tier tier) {
    constexpr std::array kNames{"dram", "hbm", "pm", "gpu", "other"};
    return kNames.at(static_cast<std::size_t>(tier));
}

std::optional<Tier> tier_named(std::string_view name) {
    for (const Tier tier : kPlaceableTiers) {
        if (name == name_of(tier)) return tier;
    }
    return std::nullopt;
}

NodeSet Machine::node_ids() const {
    NodeSet ids;
    for (const MemoryNode& node : nodes) ids.insert(node.id);
    return ids;
}

NodeSet Machine::nodes_of(Tier tier) const {
    NodeSet ids;
    for (const MemoryNode& node : nodes) {
        if (node.tier == tier) ids.insert(node.id);
    }
    return ids;
}

std::vector<CpuGroup> Machine::cpu_groups() const {
    std::vector<CpuGroup> groups;
    for (const unsigned cpu : cpus) {
        NodeSet local;
        for (const MemoryNode& node : nodes) {
            if (std::ranges::binary_search(node.cpus, cpu)) local.insert(node.id);
        }
        auto group = std::ranges::find(groups, local, &CpuGroup::local_nodes);
        if (group == groups.end()) group = groups.insert(group, {{}, local});
        group->cpus.push_back(cpu);
    }
    return groups;
}

std::optional<Node> Machine::nearest(const CpuGroup& group, Tier tier) const {
    // Locality comes before distance, which firmware may inflate to keep a fast node out of ordinary use.
    const auto remoteness = [&](const MemoryNode& node) {
        std::uint64_t distance = std::numeric_limits<std::uint64_t>::max();
        for (const Node local : group.local_nodes) {
            const auto known = distances.find({local, node.id});
            if (known != distances.end()) distance = std::min(distance, known->second);
        }
        const bool is_local = group.local_nodes.contains(node.id);
        return std::tuple(!is_local, is_local ? node.cpus.size() : distance);
    };
    const MemoryNode* best = nullptr;
    for (const MemoryNode& node : nodes) {
        if (node.tier == tier && (best == nullptr || remoteness(node) < remoteness(*best))) best = &node;
    }
    return best == nullptr ? std::nullopt : std::optional(best->id);
}

void Machine::override_tier(Tier tier, const NodeSet& members) {
    for (MemoryNode& node : nodes) {
        if (!members.contains(node.id) && node.tier != tier) continue;
        node.tier = members.contains(node.id) ? tier : Tier::kOther;
        node.why = "set by the policy";
    }
}

}  // namespace memplace::topology
