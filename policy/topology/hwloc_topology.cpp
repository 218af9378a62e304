#include "policy/topology/hwloc_topology.h"

#include <cstdlib>

#include "policy/base/error.h"
#include "policy/base/files.h"

namespace memplace::topology {

HwlocTopology load_hwloc(const std::string& xml_path, bool with_caches, bool with_disallowed) {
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

}  // namespace memplace::topology
