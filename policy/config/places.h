// The values of a rule's `place` key. Each is one row of the table in places.cpp, which says what the place asks of the
// kernel and which keys it takes. Other code asks a Place about itself, and never compares names.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/plan/placement.h"
#include "policy/topology/machine.h"

namespace memplace::config {

struct Place {
    enum class Kind : std::uint8_t {
        kPlain,
        kTier,  ///< it never uses nodes outside its tier
        kPool,
        kReplicate,
        kMigrate,
        kFollow,
        kAuto,  ///< a pool, whose objects may later be followed, replicated or moved between tiers
    };
    enum class NodeUse : std::uint8_t { kNever, kOptional, kRequired };

    bool binds() const { return binding != plan::Binding::kNone; }
    bool is_tier(topology::Tier which) const { return kind == Kind::kTier && tier == which; }
    bool pools() const { return kind == Kind::kPool || decides(); }
    bool replicates() const { return kind == Kind::kReplicate; }
    bool migrates() const { return kind == Kind::kMigrate; }
    bool follows() const { return kind == Kind::kFollow || decides(); }
    bool decides() const { return kind == Kind::kAuto; }
    bool moves_pages() const { return replicates() || migrates(); }
    /// Whether a memory policy of the kernel is all that it needs, so that it works without an arena.
    bool is_kernel_policy() const {
        return !pools() && !moves_pages() && !follows() && striping == plan::Striping::kNone;
    }
    bool takes(std::string_view key) const;
    /// Why the place cannot be used with nodes, or without them. Empty if it can.
    std::string objection(bool has_nodes) const;

    std::string_view name;
    Kind kind;
    NodeUse nodes;
    plan::Binding binding;               ///< for a pool, once it has nodes
    std::optional<topology::Tier> tier;  ///< its nodes, where the rule gives none
    std::string_view keys;               ///< those that it takes, among the keys that not every place takes
    plan::Striping striping = plan::Striping::kNone;
};

/// `name` is one of place_names().
const Place& place_named(std::string_view name);
/// The names of the places that pass `filter`, or of all.
std::vector<std::string> place_names(const std::function<bool(const Place&)>& filter = nullptr);

}  // namespace memplace::config
