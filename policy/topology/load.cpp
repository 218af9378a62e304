// Fills a Machine, and the domains around its CPUs, from hwloc and from what Linux knows beyond that.

#include <glob.h>
#include <hwloc.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/topology/domains.h"
#include "policy/topology/kernel.h"
#include "policy/topology/machine.h"

namespace memplace::topology {
namespace {

// Loads an hwloc topology and owns it. Only policy/topology uses it.

using HwlocTopology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

/// From an XML file, or of this machine if the path is empty. Throws InputError.
/// Without caches and cores it loads far sooner, since Linux has several files for each of them.
/// The disallowed CPUs and nodes are those outside this process's cpuset.
HwlocTopology load_hwloc(const std::string& xml_path, bool with_caches = true, bool with_disallowed = false) {
    // hwloc's plugins find GPUs and PCI devices, and loading them costs more than all the rest of a process's start.
    constexpr const char* kPluginPath = "HWLOC_PLUGINS_PATH";
    const bool users_choice = std::getenv(kPluginPath) != nullptr;
    if (!users_choice) setenv(kPluginPath, "", 1);
    hwloc_topology_t handle = nullptr;
    const int status = hwloc_topology_init(&handle);
    if (!users_choice) unsetenv(kPluginPath);
    if (status != 0) throw std::bad_alloc();
    HwlocTopology topology(handle, hwloc_topology_destroy);
    if (with_disallowed) hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);

    if (xml_path.empty()) {
        // The x86 component would move this thread to each CPU in turn, to learn nothing that Linux does not tell.
        hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
        if (!with_caches) {
            hwloc_topology_set_cache_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
            for (const hwloc_obj_type_t type : {HWLOC_OBJ_CORE, HWLOC_OBJ_DIE, HWLOC_OBJ_PACKAGE}) {
                hwloc_topology_set_type_filter(handle, type, HWLOC_TYPE_FILTER_KEEP_NONE);
            }
        }
        if (hwloc_topology_load(handle) != 0) throw InputError("hwloc cannot read this machine's topology");
        return topology;
    }
    const std::string xml = read_file(xml_path, 256 * kMiB);
    if (hwloc_topology_set_xmlbuffer(handle, xml.c_str(), static_cast<int>(xml.size() + 1)) != 0 ||
        hwloc_topology_load(handle) != 0) {
        throw InputError(xml_path + " is not a machine description that hwloc " HWLOC_VERSION
                                    " reads; make one with `lstopo FILE.xml` (hwloc 3: add `--export-xml-flags v2`)");
    }
    return topology;
}

std::vector<unsigned> members_of(hwloc_const_bitmap_t set) {
    std::vector<unsigned> members;
    const int last = hwloc_bitmap_last(set);
    for (int member = hwloc_bitmap_first(set); member >= 0 && member <= last; member = hwloc_bitmap_next(set, member)) {
        members.push_back(static_cast<unsigned>(member));
    }
    return members;
}

std::optional<std::uint64_t> best_value(hwloc_topology_t topology, hwloc_memattr_id_t attribute, hwloc_obj_t node) {
    hwloc_location initiator{};
    hwloc_uint64_t value = 0;
    const bool known = hwloc_memattr_get_best_initiator(topology, attribute, node, 0, &initiator, &value) == 0;
    return known && value > 0 ? std::optional(value) : std::nullopt;
}

void read_distances(hwloc_topology_t topology, Machine& machine) {
    hwloc_distances_s* matrix = nullptr;
    unsigned count = 1;
    if (hwloc_distances_get_by_name(topology, "NUMALatency", &count, &matrix, 0) != 0 || count == 0) return;
    for (unsigned from = 0; from < matrix->nbobjs; ++from) {
        for (unsigned to = 0; to < matrix->nbobjs; ++to) {
            machine.distances[{matrix->objs[from]->os_index, matrix->objs[to]->os_index}] =
                matrix->values[from * matrix->nbobjs + to];
        }
    }
    hwloc_distances_release(topology, matrix);
}

bool lists(const std::string& list, Node node) {
    return !list.empty() &&
           std::ranges::any_of(parse_intervals(list), [&](Interval run) { return run.contains(node); });
}

void add_kernel_evidence(Machine& machine) {
    if (const std::string with_cpus = read_setting("/sys/devices/system/node/has_cpu"); !with_cpus.empty()) {
        for (MemoryNode& node : machine.nodes) node.has_own_cpus = lists(with_cpus, node.id);
    }
    const std::string prefix = "/sys/devices/virtual/memory_tiering/memory_tier";
    glob_t found{};
    if (glob((prefix + "*/nodelist").c_str(), 0, nullptr, &found) != 0) return;
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
        const std::string members = read_setting(path);
        for (MemoryNode& node : machine.nodes) {
            if (lists(members, node.id)) node.kernel_tier = std::strtoul(path + prefix.size(), nullptr, 10);
        }
    }
    globfree(&found);
}

void restrict_to_allowed(hwloc_topology_t topology, Machine& machine) {
    const auto is_others_cpu = [&](unsigned cpu) {
        return hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(topology), cpu) == 0;
    };
    const auto is_others_node = [&](Node node) {
        return hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(topology), node) == 0;
    };
    std::erase_if(machine.cpus, is_others_cpu);
    std::erase_if(machine.nodes, [&](const MemoryNode& node) { return is_others_node(node.id); });
    for (MemoryNode& node : machine.nodes) std::erase_if(node.cpus, is_others_cpu);
    std::erase_if(machine.distances, [&](const auto& entry) {
        return is_others_node(entry.first.first) || is_others_node(entry.first.second);
    });
}

/// By name, since hwloc has these attributes only from 2.8 on. 0 if it is not stated.
double stated_bandwidth(hwloc_topology_t topology, hwloc_obj_t node, const char* name) {
    hwloc_memattr_id_t attribute = 0;
    hwloc_location initiator{};
    hwloc_uint64_t value = 0;
    const bool known = node != nullptr && hwloc_memattr_get_by_name(topology, name, &attribute) == 0 &&
                       hwloc_memattr_get_best_initiator(topology, attribute, node, 0, &initiator, &value) == 0;
    return known ? static_cast<double>(value) : 0;
}

// A domain goes by its first CPU, allowed or not, so that ranks in different cgroups give it the same number.
std::uint16_t domain_number(hwloc_obj_t domain) {
    return domain == nullptr ? 0 : static_cast<std::uint16_t>(hwloc_bitmap_first(domain->complete_cpuset) + 1);
}

hwloc_obj_t nearest_with_memory(hwloc_obj_t object) {
    while (object != nullptr && object->memory_arity == 0) object = object->parent;
    return object;
}

}  // namespace

Machine load_machine(const std::string& xml_path) {
    // Tiers are judged on the whole machine. Within a job's cpuset hwloc drops the speeds that were stated for other
    // CPUs, and the DRAM that a node is compared with may be missing.
    const HwlocTopology owner = load_hwloc(xml_path, false, true);
    hwloc_topology_t topology = owner.get();
    Machine machine;
    machine.cpus = members_of(hwloc_topology_get_topology_cpuset(topology));
    for (hwloc_obj_t node = nullptr; (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));) {
        if (node->os_index >= kMaxNodes) {
            throw InputError("the machine has a node numbered " + std::to_string(node->os_index) +
                             ", beyond what Linux allows");
        }
        machine.nodes.push_back({.id = node->os_index,
                                 .capacity = node->attr->numanode.local_memory,
                                 .cpus = members_of(node->cpuset),
                                 .subtype = node->subtype == nullptr ? "" : node->subtype,
                                 .bandwidth = best_value(topology, HWLOC_MEMATTR_ID_BANDWIDTH, node),
                                 .latency = best_value(topology, HWLOC_MEMATTR_ID_LATENCY, node)});
    }
    // hwloc lists nodes that have only CPUs. Where no size at all is known, as in a container, all nodes stay.
    const auto is_empty = [](const MemoryNode& node) { return node.capacity == 0; };
    if (!std::ranges::all_of(machine.nodes, is_empty)) std::erase_if(machine.nodes, is_empty);
    std::ranges::sort(machine.nodes, {}, &MemoryNode::id);
    read_distances(topology, machine);
    if (hwloc_topology_is_thissystem(topology) != 0) add_kernel_evidence(machine);
    machine.infer_tiers();
    restrict_to_allowed(topology, machine);
    return machine;
}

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
