// Reads how much more memory this process may use, on each node and in its cgroup. Any thread may call these; none
// allocates or changes errno.
#pragma once

#include <optional>

#include "policy/base/node_memory.h"

namespace memplace::os {

NodeMemory memory_of(Node node);

/// What faults can take before the kernel sends them to another node.
Bytes free_on_node(Node node);

/// Free or in the page cache, less the margin. kUnlimited if the kernel will not say.
Bytes room_on_node(Node node);

/// The sum of that, in which a node that the kernel will not tell of counts as kAmpleRoom.
Bytes room_on_nodes(const NodeSet& nodes);
inline constexpr Bytes kAmpleRoom = 1024 * kTiB;

/// Like room_on_node, under the tightest limit of this process's memory cgroups.
Bytes room_in_cgroup();

/// By the kernel's table of distances. Nothing if `among` is empty.
std::optional<Node> nearest_node(Node from, const NodeSet& among);

}  // namespace memplace::os
