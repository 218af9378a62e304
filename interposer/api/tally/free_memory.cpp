#include "interposer/api/tally/free_memory.h"

#include <algorithm>
#include <limits>

#include "policy/base/cgroups.h"
#include "policy/base/lines.h"

namespace memplace::tally {

std::int64_t free_memory(const std::string& root) {
    const Lines lines{root};
    Bytes least = std::numeric_limits<std::int64_t>::max();
    lines({"/proc/meminfo"}, [&](std::string_view line) {
        if (next_field(line, ':') != "MemAvailable") return;
        least = number_in(line) * kKiB;
    });
    for_each_cgroup_limit(lines, [&](CgroupLimit group) { least = std::min(least, group.room()); });
    return static_cast<std::int64_t>(least);
}

}  // namespace memplace::tally
