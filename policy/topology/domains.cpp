#include "policy/topology/domains.h"

#include <algorithm>

#include "policy/topology/hwloc_topology.h"

namespace memplace::topology {
namespace {

// A domain goes by its first CPU, allowed or not, so that ranks in different cgroups give it the same number.
std::uint16_t domain_number(hwloc_obj_t domain) {
    return domain == nullptr ? 0 : static_cast<std::uint16_t>(hwloc_bitmap_first(domain->complete_cpuset) + 1);
}

hwloc_obj_t nearest_with_memory(hwloc_obj_t object) {
    while (object != nullptr && object->memory_arity == 0) object = object->parent;
    return object;
}

}  // namespace

Domains load_domains(const std::string& xml_path) {
    const HwlocTopology owner = load_hwloc(xml_path);
    std::vector<hwloc_obj_t> cpus;
    Domains domains;
    for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(owner.get(), HWLOC_OBJ_PU, cpu));) {
        const auto around = [&](hwloc_obj_type_t type) {
            return domain_number(hwloc_get_ancestor_obj_by_type(owner.get(), type, cpu));
        };
        domains.by_cpu.resize(std::max<std::size_t>(domains.by_cpu.size(), cpu->os_index + 1));
        domains.by_cpu[cpu->os_index] = {around(HWLOC_OBJ_PACKAGE), domain_number(nearest_with_memory(cpu)),
                                         around(HWLOC_OBJ_L3CACHE), around(HWLOC_OBJ_L2CACHE)};
        cpus.push_back(cpu);
    }
    std::ranges::stable_sort(cpus, {}, &hwloc_obj::sibling_rank);
    for (const hwloc_obj* cpu : cpus) domains.fill_order.push_back(cpu->os_index);
    return domains;
}

}  // namespace memplace::topology
