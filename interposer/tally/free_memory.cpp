#include "interposer/tally/free_memory.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <optional>
#include <string_view>

namespace memplace::tally {
namespace {

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

struct CgroupLayout {
    std::string_view marker;  // what precedes the group's path in /proc/self/cgroup
    const char* mount;
    const char* limit;
    const char* used;  // the line of memory.stat for memory that cannot be reclaimed
};

constexpr CgroupLayout kCgroupLayouts[] = {
    {"0::", "/sys/fs/cgroup", "/memory.max", "anon "},
    {":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "total_rss "},
};

// The number after `key` on the first line that starts with it.
std::optional<std::int64_t> read_number(const std::string& path, std::string_view key = "") {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (!line.starts_with(key)) continue;
        const char* start = line.c_str() + key.size();
        char* end = nullptr;
        const std::int64_t number = std::strtoll(start, &end, 10);
        if (end != start) return number;
    }
    return std::nullopt;
}

// Batch systems set the limit on a job's group, some levels above the task's.
std::int64_t free_in_cgroup(const std::string& root, const CgroupLayout& layout, std::string group) {
    std::int64_t least = kUnlimited;
    for (;; group.erase(group.rfind('/'))) {
        const std::string folder = (root + layout.mount).append(group);
        if (const auto limit = read_number(folder + layout.limit)) {
            least = std::min(least, *limit - read_number(folder + "/memory.stat", layout.used).value_or(0));
        }
        if (!group.starts_with('/')) return std::max<std::int64_t>(least, 0);
    }
}

}  // namespace

std::int64_t free_memory(const std::string& root) {
    const auto kibibytes = read_number(root + "/proc/meminfo", "MemAvailable:");
    std::int64_t least = kibibytes ? *kibibytes * 1024 : kUnlimited;
    std::ifstream groups(root + "/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        for (const CgroupLayout& layout : kCgroupLayouts) {
            if (const std::size_t at = line.find(layout.marker); at != std::string::npos) {
                least = std::min(least, free_in_cgroup(root, layout, line.substr(at + layout.marker.size())));
            }
        }
    }
    return least;
}

}  // namespace memplace::tally
