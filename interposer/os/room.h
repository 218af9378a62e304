// How much more memory there is. Any thread may call these; none allocates or changes errno.
#pragma once

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::os {

/// Free or in the page cache, less a sixteenth of the node (1 GiB at most) that is left to others. kUnlimited if the
/// kernel will not say.
Bytes room_on_node(Node node);

/// Likewise under the tightest limit of this process's memory cgroups.
Bytes room_in_cgroup();

}  // namespace memplace::os
