// Ranks the NUMA nodes by bandwidth or latency, as one group of CPUs sees them. Pure functions.
#pragma once

#include <cstdint>
#include <vector>

#include "policy/topology/machine.h"

namespace memplace::topology {

enum class Criterion : std::uint8_t { kBandwidth, kLatency };

/// The group's own nodes among `allowed`, the best first; if it has none, the nearest others. The slow tier comes into
/// it only where `allowed` has no faster node. Empty if the machine has none of `allowed`.
///
/// The firmware's figures decide, or without them the tiers. Distances only find the nearest: they make KNL's fastest
/// memory look far.
std::vector<Node> best_nodes(const Machine& machine, const CpuGroup& group, Criterion criterion,
                             const NodeSet& allowed);

}  // namespace memplace::topology
