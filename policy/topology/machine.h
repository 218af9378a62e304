// A machine's memory: its nodes, their tiers, and which are nearest to which CPUs. Plain data and pure functions.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::topology {

enum class Tier : std::uint8_t {
    kDram,
    kHbm,
    kPm,     ///< the slow tier: persistent memory or CXL
    kGpu,    ///< used only by a rule that gives its number
    kOther,  ///< taken out of its tier by a policy
};
inline constexpr std::array kPlaceableTiers{Tier::kDram, Tier::kHbm, Tier::kPm};

std::string name_of(Tier tier);
/// One of kPlaceableTiers, by its lower-case name.
std::optional<Tier> tier_named(std::string_view name);

struct MemoryNode {
    Node id = 0;
    Bytes capacity = 0;
    std::vector<unsigned> cpus;  ///< those it is local to, sorted; a node without CPUs of its own borrows some

    // Evidence of its tier. Any of it may be missing.
    std::string subtype;
    std::optional<bool> has_own_cpus;
    std::optional<std::uint64_t> bandwidth;  ///< MiB/s from its local CPUs, as the firmware states it
    std::optional<std::uint64_t> latency;    ///< nanoseconds, likewise
    std::optional<unsigned> kernel_tier;     ///< higher is slower

    Tier tier = Tier::kDram;
    std::string why;  ///< how the tier was decided
};

/// CPUs that have the same local nodes.
struct CpuGroup {
    std::vector<unsigned> cpus;
    NodeSet local_nodes;
};

struct Machine {
    /// Every node, GPU memory too.
    NodeSet node_ids() const;
    NodeSet nodes_of(Tier tier) const;
    std::vector<CpuGroup> cpu_groups() const;
    /// Nothing if the machine has no such tier.
    std::optional<Node> nearest(const CpuGroup& group, Tier tier) const;

    /// Sets each node's tier from its evidence.
    void infer_tiers();
    /// Makes `members`, as far as they exist, the whole of `tier`.
    void override_tier(Tier tier, const NodeSet& members);

    std::vector<MemoryNode> nodes;                             ///< those this process may use, by rising id
    std::vector<unsigned> cpus;                                ///< likewise
    std::map<std::pair<Node, Node>, std::uint64_t> distances;  ///< may be empty
};

/// The machine that an hwloc XML file describes, or this one if the path is empty. Throws InputError.
Machine load_machine(const std::string& xml_path);
/// Read bandwidth over write bandwidth, of the first of `nodes` for which the firmware states both.
std::optional<double> load_write_cost(const std::string& xml_path, const NodeSet& nodes);

}  // namespace memplace::topology
