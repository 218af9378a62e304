// Loads an hwloc topology and owns it. Only policy/topology uses it.
#pragma once

#include <hwloc.h>

#include <memory>
#include <string>
#include <vector>

namespace memplace::topology {

using HwlocTopology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

/// From an XML file, or of this machine if the path is empty. Throws InputError.
/// Without caches and cores it loads far sooner, since Linux has several files for each of them.
/// The disallowed CPUs and nodes are those outside this process's cpuset.
HwlocTopology load_hwloc(const std::string& xml_path, bool with_caches = true, bool with_disallowed = false);

std::vector<unsigned> members_of(hwloc_const_bitmap_t set);

}  // namespace memplace::topology
