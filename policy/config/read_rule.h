// Reads and checks one [[rule]] table. Only policy/config uses it.
#pragma once

#include "policy/config/policy.h"
#include "policy/config/value.h"

namespace memplace::config {

/// `number` counts from 1, and names a rule that has no name.
Rule read_rule(const Value& table, std::size_t number);

/// Node numbers in the order written, each once.
std::vector<Node> read_node_numbers(const Value& value);

}  // namespace memplace::config
