// What this host has room for just now: in its nodes, in our cgroup, and in a directory that stands for persistent
// memory.
#pragma once

#include <map>
#include <string>

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::topology {

/// The defaults suit a machine that is only described.
struct Capacity {
    std::map<Node, Bytes> available;  ///< free or easily freed; a node that is missing has its whole size
    Bytes cgroup_limit = kUnlimited;
    std::string directory_problem;  ///< why no file can be made there; empty if one can
    bool directory_is_dax = true;
};

/// `directory` may be empty.
Capacity probe_capacity(const NodeSet& nodes, const std::string& directory);

}  // namespace memplace::topology
