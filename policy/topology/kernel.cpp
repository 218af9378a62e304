#include "policy/topology/kernel.h"

#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <cerrno>
#include <cstring>

#include "policy/topology/sysfs.h"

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

}  // namespace memplace::topology
