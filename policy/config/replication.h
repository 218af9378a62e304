// Reads the keys of a rule with `place = "replicate"`, and chooses each copy's node and the CPUs that read it.
#pragma once

#include <cstdint>
#include <string>

#include "policy/topology/best_nodes.h"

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

struct Replication {
    /// Each reads the key of its name.
    void read_criterion(const Value& value);
    void read_copies(const Value& value);
    void read_seal_at(const Value& value);

    topology::Criterion criterion = topology::Criterion::kBandwidth;
    unsigned copies = 0;  ///< the least; 0 leaves it to the machine and the threads
    std::string seal_function;
    std::uint64_t seal_iteration = 0;
};

/// Completes the plan's replicating rules, whose nodes are fitted already.
void fit_replication(const Policy& policy, const topology::Machine& machine, const topology::Kernel& kernel,
                     plan::Builder& builder, plan::Rule* planned);

}  // namespace memplace::config
