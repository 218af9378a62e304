// Reads the memory limits of this process's cgroups, of version 1 or 2. It allocates only if the caller's reader does.
#pragma once

#include <algorithm>
#include <array>

#include "policy/base/fields.h"
#include "policy/base/units.h"

namespace memplace {

struct CgroupLimit {
    Bytes room() const { return limit - std::min(kept, limit); }

    Bytes limit = 0;
    Bytes kept = 0;  ///< what the group holds, and the kernel cannot reclaim
};

struct CgroupVersion {
    static constexpr const CgroupVersion* for_controllers(std::string_view controllers);

    std::string_view mount;
    std::string_view limit_file;
    std::array<std::string_view, 2> kept;  ///< lines of memory.stat
};
inline constexpr CgroupVersion kCgroup1{
    "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", {"total_rss", "total_shmem"}};
inline constexpr CgroupVersion kCgroup2{"/sys/fs/cgroup", "/memory.max", {"anon", "shmem"}};

/// Null if that hierarchy does not limit memory.
constexpr const CgroupVersion* CgroupVersion::for_controllers(std::string_view controllers) {
    if (controllers.empty()) return &kCgroup2;
    while (!controllers.empty()) {
        if (next_field(controllers, ',') == "memory") return &kCgroup1;
    }
    return nullptr;
}

/// Calls `each` for every group that has a limit, up to the root: batch systems set it some levels above the task's.
/// `lines` takes the pieces of a path, and a function to call with each line of that file.
void for_each_cgroup_limit(const auto& lines, const auto& each) {
    lines({"/proc/self/cgroup"}, [&](std::string_view group) {
        // 4:memory:/job/step
        next_field(group, ':');
        const CgroupVersion* version = CgroupVersion::for_controllers(next_field(group, ':'));
        for (; version != nullptr; group.remove_suffix(group.size() - group.rfind('/'))) {
            CgroupLimit found;
            lines({version->mount, group, version->limit_file},
                  [&](std::string_view line) { found.limit = number_in(line); });
            if (found.limit != 0) {  // "max" is no number
                lines({version->mount, group, "/memory.stat"}, [&](std::string_view line) {
                    if (std::ranges::count(version->kept, next_field(line, ' ')) > 0) found.kept += number_in(line);
                });
                each(found);
            }
            if (!group.starts_with('/')) break;
        }
    });
}

}  // namespace memplace
