#include "policy/topology/best_nodes.h"

#include <algorithm>

namespace memplace::topology {
namespace {

/// The nearest node of each tier that is worth a copy.
std::vector<MemoryNode> contenders(const Machine& machine, const CpuGroup& group) {
    std::vector<MemoryNode> found;
    for (const Tier tier : {Tier::kDram, Tier::kHbm, Tier::kOther, Tier::kPm, Tier::kGpu}) {
        if (tier != Tier::kHbm && !found.empty()) break;
        if (const std::optional<Node> node = machine.nearest(group, tier))
            found.push_back(*std::ranges::find(machine.nodes, *node, &MemoryNode::id));
    }
    const auto is_remote = [&](const MemoryNode& node) { return !group.local_nodes.contains(node.id); };
    if (!std::ranges::all_of(found, is_remote)) std::erase_if(found, is_remote);
    return found;
}

bool reads_better(const MemoryNode& one, const MemoryNode& other, Criterion criterion) {
    if (criterion == Criterion::kBandwidth) {
        if (one.bandwidth && other.bandwidth) return *one.bandwidth > *other.bandwidth;
        return one.tier == Tier::kHbm && other.tier != Tier::kHbm;
    }
    if (one.latency && other.latency) return *one.latency < *other.latency;
    return one.tier == Tier::kDram && other.tier != Tier::kDram;
}

}  // namespace

std::vector<Node> best_nodes(const Machine& machine, const CpuGroup& group, Criterion criterion,
                             const NodeSet& allowed) {
    Machine usable = machine;
    std::erase_if(usable.nodes, [&](const MemoryNode& node) { return !allowed.contains(node.id); });
    std::vector<MemoryNode> nodes = contenders(usable, group);
    std::ranges::stable_sort(
        nodes, [&](const MemoryNode& one, const MemoryNode& other) { return reads_better(one, other, criterion); });
    std::vector<Node> ids(nodes.size());
    std::ranges::transform(nodes, ids.begin(), &MemoryNode::id);
    return ids;
}

}  // namespace memplace::topology
