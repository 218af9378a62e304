#include "policy/topology/write_cost.h"

#include "policy/topology/hwloc_topology.h"

namespace memplace::topology {
namespace {

/// By name, since hwloc has these attributes only from 2.8 on. 0 if it is not stated.
double stated_bandwidth(hwloc_topology_t topology, hwloc_obj_t node, const char* name) {
    hwloc_memattr_id_t attribute = 0;
    hwloc_location initiator{};
    hwloc_uint64_t value = 0;
    const bool known = node != nullptr && hwloc_memattr_get_by_name(topology, name, &attribute) == 0 &&
                       hwloc_memattr_get_best_initiator(topology, attribute, node, 0, &initiator, &value) == 0;
    return known ? static_cast<double>(value) : 0;
}

}  // namespace

std::optional<double> load_write_cost(const std::string& xml_path, const NodeSet& nodes) {
    const HwlocTopology topology = load_hwloc(xml_path, false);
    for (const Node id : nodes) {
        hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(topology.get(), id);
        const double read = stated_bandwidth(topology.get(), node, "ReadBandwidth");
        const double write = stated_bandwidth(topology.get(), node, "WriteBandwidth");
        if (read > 0 && write > 0) return read / write;
    }
    return std::nullopt;
}

}  // namespace memplace::topology
