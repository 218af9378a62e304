// Measures how fast this machine copies and moves data between its tiers. It takes a few seconds, and all CPUs.
#pragma once

#include <optional>
#include <vector>

#include "policy/config/migration.h"
#include "policy/topology/machine.h"

namespace memplace::bandwidth {

struct WithThreads {
    unsigned threads = 0;
    CopyBandwidth copies;                ///< as staging makes them
    std::optional<CopyBandwidth> moves;  ///< of huge pages; nothing if the kernel moves none between the nodes
};

/// Between the two nodes that are nearest to a group of CPUs. On a machine with one tier they are the same.
struct Path {
    std::vector<unsigned> cpus;
    Node slow = 0;
    Node fast = 0;
    std::vector<WithThreads> bandwidths;  ///< with one thread, two, three and four, and with one for each CPU
};

/// Covers the CPUs on which this process may run. Throws std::system_error.
std::vector<Path> measure(const topology::Machine& machine);

/// What a policy should say, going by the slowest path. Nothing if pages cannot be moved.
std::optional<config::Migration> as_migration_table(const std::vector<Path>& paths);

}  // namespace memplace::bandwidth
