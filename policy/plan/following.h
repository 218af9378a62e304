// The part of a plan that configures `place = "follow"` and `place = "auto"`. Plain data: safe anywhere, inside malloc
// too.
#pragma once

#include <array>
#include <cstdint>

#include "policy/base/node_set.h"
#include "policy/plan/array.h"

namespace memplace::plan {

/// CPUs that have the same local memory, by number.
using Group = std::uint8_t;
inline constexpr unsigned kMostGroups = 63;

struct Following {
    static constexpr std::uint8_t kTiers = 3;

    Group group_of(std::size_t cpu) const { return cpu < group_of_cpu.size() ? group_of_cpu[cpu] : Group{0}; }
    /// Where a page that lies on `node` belongs if the group uses it. A page never leaves its tier that way.
    Node home_of(Node node, Group group) const {
        const std::uint8_t tier = node < tier_of_node.size() ? tier_of_node[node] : kTiers;
        return tier < kTiers ? homes[group][tier] : node;
    }

    /// For each group, its nearest node in each tier that the machine has. Empty unless a rule follows.
    Array<std::array<Node, kTiers>> homes;
    Array<Group> group_of_cpu;
    Array<std::uint8_t> tier_of_node;  ///< kTiers for a node whose pages stay where they are
};

/// Where the decisions of `auto` are written as a policy. Their rules go between the two texts.
struct Learning {
    Text path;  ///< absolute, with placeholders; empty if no such policy is wanted
    Text before;
    Text after;
};

}  // namespace memplace::plan
