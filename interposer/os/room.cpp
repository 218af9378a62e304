#include "interposer/os/room.h"

#include <algorithm>
#include <array>

#include "interposer/os/file.h"
#include "policy/base/cgroups.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

void for_each_line(const Path& path, Callback<std::string_view> each) {
    std::array<char, PATH_MAX> buffer;
    File(path.c_str(), File::Mode::kRead).read_lines(buffer, each);
}

Bytes less_margin(Bytes available, Bytes total) {
    return total == 0 ? kUnlimited : available - std::min({available, total / 16, kGiB});
}

}  // namespace

Bytes room_on_node(Node node) {
    // Node 0 MemFree:         1234 kB
    Bytes total = 0;
    Bytes available = 0;
    for_each_line(Path() << "/sys/devices/system/node/node" << node << "/meminfo", [&](std::string_view line) {
        const std::string_view key = next_field(line, ':');
        if (key.ends_with(" MemTotal")) total = number_in(line) * kKiB;
        if (key.ends_with(" MemFree") || key.ends_with("ctive(file)")) available += number_in(line) * kKiB;
    });
    return less_margin(available, total);
}

Bytes room_in_cgroup() {
    Bytes least = kUnlimited;
    const auto lines = [](std::initializer_list<std::string_view> pieces, Callback<std::string_view> each) {
        Path path;
        for (const std::string_view piece : pieces) path << piece;
        for_each_line(path, each);
    };
    for_each_cgroup_limit(lines,
                          [&](CgroupLimit group) { least = std::min(least, less_margin(group.room(), group.limit)); });
    return least;
}

}  // namespace memplace::os
