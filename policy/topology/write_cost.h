// How much dearer a write is than a read, by the firmware's account.
#pragma once

#include <optional>
#include <string>

#include "policy/base/node_set.h"

namespace memplace::topology {

/// Read bandwidth over write bandwidth, of the first of `nodes` that states both. The path is as for load_machine.
std::optional<double> load_write_cost(const std::string& xml_path, const NodeSet& nodes);

}  // namespace memplace::topology
