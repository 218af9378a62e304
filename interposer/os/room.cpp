#include "interposer/os/room.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "policy/base/cgroups.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

void for_each_line(std::initializer_list<std::string_view> pieces_of_path, Callback<std::string_view> each) {
    Path path;
    for (const std::string_view piece : pieces_of_path) path << piece;
    std::array<char, PATH_MAX> buffer;
    File(path.c_str(), File::Mode::kRead).read_lines(buffer, each);
}

Bytes less_margin(Bytes available, Bytes total) {
    return total == 0 ? kUnlimited : available - std::min(available, NodeMemory{total}.margin());
}

Text<63> folder_of(Node node) {
    return Text<63>() << "/sys/devices/system/node/node" << node;
}

/// What the node's zones keep from ordinary faults: their watermarks, and what low zones hold back for devices.
Bytes read_reserve(Node node) {
    // Node 0, zone    DMA32
    //         high     1234
    //         managed  56789
    //         protection: (0, 0, 250, 250)
    Bytes pages = 0;
    Bytes high = 0;
    Bytes managed = 0;
    bool is_ours = false;
    for_each_line({"/proc/zoneinfo"}, [&](std::string_view line) {
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        const std::string_view key = next_field(line, ' ');
        if (key == "Node") is_ours = number_in(line) == node;
        if (key == "high") high = number_in(line);
        if (key == "managed") managed = number_in(line);
        if (key != "protection:" || !is_ours) return;
        Bytes protection = 0;
        while (!line.empty()) protection = std::max<Bytes>(protection, number_in(next_field(line, ',')));
        pages += std::min(managed, high + protection);
    });
    return pages * page_size();
}

}  // namespace

NodeMemory memory_of(Node node) {
    return read_node_memory(for_each_line, node);
}

Bytes free_on_node(Node node) {
    // The zones' file has lines for each CPU, and takes milliseconds to read on a large machine.
    static constinit std::array<std::atomic<Bytes>, kMaxNodes> reserves{};
    if (reserves[node] == 0) reserves[node] = read_reserve(node);
    const Bytes free = memory_of(node).free;
    return free - std::min(free, reserves[node].load());
}

Bytes room_on_node(Node node) {
    const NodeMemory memory = memory_of(node);
    return less_margin(memory.available(), memory.total);
}

Bytes room_on_nodes(const NodeSet& nodes) {
    Bytes room = 0;
    for (const Node node : nodes) room += std::min(room_on_node(node), kAmpleRoom);
    return room;
}

Bytes room_in_cgroup() {
    Bytes least = kUnlimited;
    for_each_cgroup_limit(for_each_line,
                          [&](CgroupLimit group) { least = std::min(least, less_margin(group.room(), group.limit)); });
    return least;
}

std::optional<Node> nearest_node(Node from, const NodeSet& among) {
    if (among.empty()) return std::nullopt;
    Node nearest = *among.begin();
    if (among.size() == 1) return nearest;
    // The line has a distance for each node that exists, in the order of their numbers.
    for_each_line({folder_of(from).view(), "/distance"}, [&](std::string_view line) {
        std::uint64_t least = kUnlimited;
        for (Node node = 0; node < kMaxNodes && !line.empty(); ++node) {
            if (!exists(folder_of(node).c_str())) continue;
            const std::uint64_t distance = number_in(next_field(line, ' '));
            if (!among.contains(node) || distance >= least) continue;
            least = distance;
            nearest = node;
        }
    });
    return nearest;
}

}  // namespace memplace::os
