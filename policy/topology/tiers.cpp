// Decides each node's tier from evidence that may be missing or wrong, the most trustworthy first.
// Distances are not among it: they make KNL's fastest memory look far.

#include <algorithm>

#include "policy/topology/machine.h"

namespace memplace::topology {
namespace {

struct Verdict {
    Tier tier;
    std::string why;
};

std::optional<Tier> tier_of_subtype(const std::string& subtype) {
    if (subtype == "DRAM") return Tier::kDram;
    if (subtype == "HBM" || subtype == "MCDRAM") return Tier::kHbm;
    if (subtype == "NVM" || subtype.starts_with("CXL")) return Tier::kPm;
    if (subtype == "GPUMemory") return Tier::kGpu;
    return std::nullopt;
}

/// The DRAM that `node` stands beside, if it is a memory-only node. Linux numbers the nodes with CPUs first, so that
/// is an earlier node that is local to the same CPUs.
const MemoryNode* dram_beside(const MemoryNode& node, const std::vector<MemoryNode>& nodes) {
    if (node.has_own_cpus == true) return nullptr;
    const MemoryNode* any_dram = nullptr;
    for (const MemoryNode& other : nodes) {
        if (other.id >= node.id || other.tier != Tier::kDram) continue;
        if (std::ranges::find_first_of(node.cpus, other.cpus) != node.cpus.end()) return &other;
        any_dram = &other;
    }
    return node.has_own_cpus == false ? any_dram : nullptr;
}

bool far_more(std::optional<std::uint64_t> one, std::optional<std::uint64_t> other) {
    return one && other && *one * 2 >= *other * 3;
}

Verdict judge(const MemoryNode& node, const std::vector<MemoryNode>& nodes) {
    if (const auto tier = tier_of_subtype(node.subtype)) return {*tier, "its type is " + node.subtype};
    const MemoryNode* dram = dram_beside(node, nodes);
    if (dram == nullptr) return {Tier::kDram, "ordinary memory"};
    const std::string peer = "node " + std::to_string(dram->id);
    if (far_more(node.bandwidth, dram->bandwidth)) return {Tier::kHbm, "more bandwidth than " + peer};
    if (far_more(dram->bandwidth, node.bandwidth)) return {Tier::kPm, "less bandwidth than " + peer};
    if (far_more(node.latency, dram->latency)) return {Tier::kPm, "more latency than " + peer};
    if (node.kernel_tier && dram->kernel_tier && node.kernel_tier != dram->kernel_tier) {
        return {node.kernel_tier > dram->kernel_tier ? Tier::kPm : Tier::kHbm, "the kernel's tiers"};
    }
    if (node.bandwidth && dram->bandwidth) return {Tier::kDram, "about as fast as " + peer};
    return {Tier::kPm, "a guess: it has no CPUs, and its speed is not stated"};
}

}  // namespace

void Machine::infer_tiers() {
    for (MemoryNode& node : nodes) {
        Verdict verdict = judge(node, nodes);
        node.tier = verdict.tier;
        node.why = std::move(verdict.why);
    }
}

}  // namespace memplace::topology
