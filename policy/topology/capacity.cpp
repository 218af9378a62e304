#include "policy/topology/capacity.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include "policy/base/cgroups.h"
#include "policy/base/lines.h"

namespace memplace::topology {
namespace {

std::string whole_text(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

std::optional<Bytes> available_on(Node node) {
    const std::string text = whole_text("/sys/devices/system/node/node" + std::to_string(node) + "/meminfo");
    Bytes total = 0;
    for (const std::string_view label : {" MemFree:", " Active(file):", " Inactive(file):", " SReclaimable:"}) {
        const std::size_t at = text.find(label);
        if (at == std::string::npos) return std::nullopt;
        total += std::strtoull(text.c_str() + at + label.size(), nullptr, 10) * kKiB;
    }
    return total;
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

Capacity probe_capacity(const NodeSet& nodes, const std::string& directory) {
    Capacity capacity;
    for_each_cgroup_limit(
        Lines(), [&](CgroupLimit group) { capacity.cgroup_limit = std::min(capacity.cgroup_limit, group.limit); });
    for (const Node node : nodes) {
        if (const std::optional<Bytes> available = available_on(node)) capacity.available[node] = *available;
    }
    if (!directory.empty()) probe_directory(directory, capacity);
    return capacity;
}

}  // namespace memplace::topology
