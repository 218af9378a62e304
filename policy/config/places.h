// The places that a rule can name, and what each asks of the kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/plan/placement.h"
#include "policy/topology/machine.h"

namespace memplace::config {

enum class NodeUse : std::uint8_t { kNever, kOptional, kRequired };

struct Place {
    std::string_view name;
    NodeUse nodes = NodeUse::kNever;
    plan::Binding binding = plan::Binding::kNone;  ///< for a pool, once it has nodes
    plan::Striping striping = plan::Striping::kNone;
    std::optional<topology::Tier> tier;  ///< its nodes, where the rule gives none
    bool pool = false;
};

/// `name` is one of place_names().
const Place& place_named(std::string_view name);
std::vector<std::string> place_names();

}  // namespace memplace::config
