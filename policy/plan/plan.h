// The plan is all that the preload needs to know. The memplace command compiles it from the policy, the machine and the
// profile, into one block of memory without pointers. It is never stored, so its layout may change freely. Safe
// anywhere, inside malloc too.
#pragma once

#include <cstdint>

#include "policy/base/interval.h"
#include "policy/base/site_id.h"
#include "policy/base/units.h"
#include "policy/plan/array.h"
#include "policy/plan/collectives.h"
#include "policy/plan/following.h"
#include "policy/plan/migration.h"
#include "policy/plan/placement.h"
#include "policy/plan/replication.h"
#include "policy/plan/source.h"

namespace memplace::plan {

inline constexpr std::size_t kMaxRules = 1024;
inline constexpr Bytes kMaxPlanSize = 16 * kMiB;

enum class Lifetime : std::uint8_t { kAny, kShort, kLong };

struct Rule {
    bool takes(Bytes size) const { return min_size <= size && size <= max_size; }
    bool takes_heap() const { return sources.contains(Source::kHeap); }
    bool selects_by_stack() const { return !functions.empty() || !modules.empty() || !files.empty() || !sites.empty(); }
    bool needs_site() const { return selects_by_stack() || lifetime != Lifetime::kAny || placement.decides; }

    Text name;

    // Selectors. An empty list holds for everything.
    SourceSet sources{Source::kHeap};
    Array<Text> variables;     ///< among static data
    Array<Text> mapped_files;  ///< among files
    Bytes min_size = 0;
    Bytes max_size = kUnlimited;
    Array<Text> functions;
    Array<Text> modules;
    Array<Text> files;  ///< "name.c" or "name.c:42"
    Array<SiteId> sites;
    Array<Interval> ranks;
    Lifetime lifetime = Lifetime::kAny;
    /// libc and the loader hand their own blocks, such as the buffers of stdio, to the kernel past any wrapper.
    bool skips_system_blocks = false;
    /// It also looks after blocks under `min_size`: it follows the C library's main heap, and makes hoards.
    bool tends_small_blocks = false;

    Placement placement;
    Replication replication;
    Text requested;  ///< the place that the policy names
    Text effective;  ///< the place that this machine can give
    Text reason;     ///< what this machine cannot do, if anything
};

/// How to recognise the program's iterations and phases.
struct Pace {
    Text iteration;  ///< a pattern, as in a rule's `function`
    Array<Text> phases;
    std::uint64_t stop_after = 0;  ///< iterations; 0 lets the program run
};

/// What the summary needs to know of a node.
struct SummaryNode {
    Node id = 0;
    Text tier;
    Array<unsigned> cpus;  ///< those it is local to
};

struct Plan {
    std::uint64_t checksum = 0;  ///< of all that follows it
    Bytes size = 0;
    std::uint64_t origin = 0;  ///< see plan::origin

    Text policy_path;  ///< empty for the built-in policy
    Array<Rule> rules;
    bool strict = false;
    bool dry_run = false;
    Text summary_path;  ///< absolute, with placeholders
    bool verbose = false;
    Array<SummaryNode> summary_nodes;  ///< empty unless there is a summary or the run is verbose

    // The sites of options.profile, sorted. Other sites are learned.
    Array<SiteId> short_lived;
    Array<SiteId> long_lived;
    Nanoseconds short_lifetime = 0;

    Text profile_directory;  ///< absolute, with placeholders; empty unless this run is profiled
    Array<Interval> profiled_ranks;
    bool exact = false;
    bool samples_access = false;
    Bytes memory_limit = 0;  ///< of the host or the job, for the profile

    Pace pace;
    Readers readers;
    Tiers tiers;
    Migration migration;
    Following following;
    Learning learning;
    Collectives collectives;
};

}  // namespace memplace::plan
