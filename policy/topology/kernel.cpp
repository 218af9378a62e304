#include "policy/topology/kernel.h"

#include <fcntl.h>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "policy/base/cgroups.h"
#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/lines.h"
#include "policy/base/node_memory.h"
#include "policy/base/text.h"

namespace memplace::topology {
namespace {

constexpr int kPreferredMany = 5;  // older headers lack it

bool has_reserved(Bytes page) {
    const std::string pool = "/sys/kernel/mm/hugepages/hugepages-" + std::to_string(page / kKiB) + "kB/";
    const auto counts_some = [&](const char* name) {
        return std::strtol(read_setting(pool + name).c_str(), nullptr, 10) > 0;
    };
    return counts_some("nr_hugepages") || counts_some("nr_overcommit_hugepages");
}

void probe_directory(const std::string& directory, Capacity& capacity) {
    std::string path = directory + "/memplace.XXXXXX";
    const int file = mkostemp(path.data(), O_CLOEXEC);
    if (file < 0) {
        capacity.directory_problem = std::strerror(errno);
        return;
    }
    unlink(path.c_str());
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED_VALIDATE | MAP_SYNC, file, 0);
    capacity.directory_is_dax = page != MAP_FAILED;
    if (page != MAP_FAILED) munmap(page, 1);
    close(file);
}

}  // namespace

Kernel probe_kernel() {
    Kernel kernel;
    void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mbind(page, 1, MPOL_LOCAL, nullptr, 0, 0) != 0) {
        kernel.binding_refusal = std::string("the kernel refuses mbind (") + std::strerror(errno) + ")";
    }
    kernel.prefers_many =
        mbind(page, 1, kPreferredMany, numa_all_nodes_ptr->maskp, numa_all_nodes_ptr->size + 1, 0) == 0;
    munmap(page, 1);
    kernel.several_nodes = numa_num_task_nodes() > 1;
    kernel.demotes = kernel.several_nodes && read_setting("/sys/kernel/mm/numa/demotion_enabled") == "true";

    const std::string mode = read_setting("/sys/kernel/mm/transparent_hugepage/enabled");
    kernel.transparent_huge_pages =
        !mode.empty() && mode.find("[never]") == std::string::npos && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) != 1;
    kernel.huge_by_default = kernel.transparent_huge_pages && mode.find("[always]") != std::string::npos;
    std::erase_if(kernel.reserved_pages, [](Bytes size) { return !has_reserved(size); });
    return kernel;
}

Capacity probe_capacity(const NodeSet& nodes, const std::string& directory) {
    Capacity capacity;
    for_each_cgroup_limit(
        Lines(), [&](CgroupLimit group) { capacity.cgroup_limit = std::min(capacity.cgroup_limit, group.limit); });
    for (const Node node : nodes) {
        const NodeMemory memory = read_node_memory(Lines(), node);
        if (memory.total != 0) capacity.available[node] = memory.available();
    }
    if (!directory.empty()) probe_directory(directory, capacity);
    return capacity;
}

std::string read_setting(const std::string& path) {
    try {
        return std::string(trim(read_file(path)));
    } catch (const InputError&) {
        return {};
    }
}

}  // namespace memplace::topology
