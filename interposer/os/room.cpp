#include "interposer/os/room.h"

#include <algorithm>
#include <array>

#include "interposer/os/file.h"

namespace memplace::os {
namespace {

struct CgroupFiles {
    std::string_view marker;  ///< what precedes the group's path in /proc/self/cgroup
    std::string_view mount;
    std::string_view limit;
    std::array<std::string_view, 2> kept;  ///< the lines of memory.stat for what cannot be reclaimed
};

constexpr std::array kCgroupVersions{
    CgroupFiles{"0::", "/sys/fs/cgroup", "/memory.max", {"anon", "shmem"}},
    CgroupFiles{":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", {"total_rss", "total_shmem"}},
};

void for_each_line(const Path& path, Callback<std::string_view> each) {
    std::array<char, PATH_MAX> buffer;
    File(path.c_str(), File::Mode::kRead).read_lines(buffer, each);
}

Bytes less_margin(Bytes available, Bytes total) {
    return total == 0 ? kUnlimited : available - std::min({available, total / 16, kGiB});
}

Bytes room_in_group(const CgroupFiles& files, std::string_view group) {
    Bytes limit = 0;  // also for "max"
    for_each_line(Path() << files.mount << group << files.limit,
                  [&](std::string_view line) { limit = number_in(line); });
    if (limit == 0) return kUnlimited;
    Bytes kept = 0;
    for_each_line(Path() << files.mount << group << "/memory.stat", [&](std::string_view line) {
        if (std::ranges::count(files.kept, next_field(line, ' ')) > 0) kept += number_in(line);
    });
    return less_margin(limit - std::min(kept, limit), limit);
}

}  // namespace

Bytes room_on_node(Node node) {
    // Node 0 MemFree:         1234 kB
    Bytes total = 0;
    Bytes available = 0;
    for_each_line(Path() << "/sys/devices/system/node/node" << node << "/meminfo", [&](std::string_view line) {
        const std::string_view key = next_field(line, ':');
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        if (key.ends_with(" MemTotal")) total = number_in(line) * kKiB;
        if (key.ends_with(" MemFree") || key.ends_with("ctive(file)")) available += number_in(line) * kKiB;
    });
    return less_margin(available, total);
}

Bytes room_in_cgroup() {
    Bytes least = kUnlimited;
    for_each_line(Path() << "/proc/self/cgroup", [&](std::string_view line) {
        for (const CgroupFiles& files : kCgroupVersions) {
            const std::size_t start = line.find(files.marker);
            if (start == std::string_view::npos) continue;
            // Batch systems set the limit on a job's group, some levels above the task's.
            std::string_view group(line.begin() + start + files.marker.size(), line.end());
            for (;; group.remove_suffix(group.size() - group.rfind('/'))) {
                least = std::min(least, room_in_group(files, group));
                if (!group.starts_with('/')) break;
            }
        }
    });
    return least;
}

}  // namespace memplace::os
