// The part of a plan that holds the budgets: how much of each tier the rules may use, and where their blocks go beyond
// that. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "policy/base/node_set.h"
#include "policy/base/units.h"
#include "policy/plan/array.h"
#include "policy/plan/binding.h"

namespace memplace::plan {

/// Memory of which all rules together may have only so much.
enum class Resource : std::uint8_t { kHbm, kDram, kDirectory, kNone };
inline constexpr std::size_t kResources = 3;

/// One value for each resource.
template <typename Value>
struct ByResource : std::array<Value, kResources> {
    constexpr Value& of(Resource resource) { return (*this)[static_cast<std::size_t>(resource)]; }
    constexpr const Value& of(Resource resource) const { return (*this)[static_cast<std::size_t>(resource)]; }
};
inline constexpr ByResource<Bytes> kNoLimits{{kUnlimited, kUnlimited, kUnlimited}};

/// What a rule's part of DRAM is for.
enum class Space : std::uint8_t { kMetadata, kTemporary, kMigration, kData };
inline constexpr std::array kSpaceNames{"metadata", "temporary", "migration", "data"};

/// One of the places that a rule fills in turn.
struct Level {
    Binding binding = Binding::kNone;
    Resource resource = Resource::kNone;  ///< with kDirectory, the pages are a file's and have no nodes
    NodeSet nodes;
};
inline constexpr std::size_t kMostLevels = 7;

/// Of one rule.
struct Tiering {
    bool has_account() const { return !levels.empty(); }
    /// Its pages then never move.
    bool uses_directory() const { return std::ranges::count(levels, Resource::kDirectory, &Level::resource) > 0; }

    Array<Level> levels;        ///< the rule's own place first; the last has no limit
    Bytes budget = kUnlimited;  ///< for the first level, in each process
    Bytes cell = 0;             ///< the unit in which levels are given out: a power of two up to 2 MiB
    Space space = Space::kData;
    bool pinned = false;  ///< the kernel demotes, and the rule's pages are locked against that
};

struct NodeFacts {
    Node id = 0;
    Bytes usable = 0;        ///< what a job can expect to get of it
    Array<unsigned> cpus;    ///< those it is local to
    Array<Node> neighbours;  ///< all nodes, the nearest first
};

struct Tiers {
    /// The member of `among`, which is not empty, that is nearest to `from`.
    Node nearest(Node from, const NodeSet& among) const {
        const NodeFacts* facts = std::ranges::find(nodes, from, &NodeFacts::id);
        for (std::size_t i = 0; facts != nodes.end() && i < facts->neighbours.size(); ++i) {
            if (among.contains(facts->neighbours[i])) return facts->neighbours[i];
        }
        return *among.begin();
    }

    ByResource<Bytes> limits = kNoLimits;  ///< for the whole host
    NodeSet dram_nodes;
    NodeSet hbm_nodes;
    Text directory;
    Level rest;           ///< for all that no rule places
    Text rest_requested;  ///< the place that options.rest names, if any
    bool prefers_many = true;
    Array<NodeFacts> nodes;
};

}  // namespace memplace::plan
