// A policy as its author wrote it: checked, but not yet fitted to a machine.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/config/budgets.h"
#include "policy/config/collectives.h"
#include "policy/config/migration.h"
#include "policy/config/places.h"
#include "policy/config/replication.h"
#include "policy/plan/plan.h"
#include "policy/topology/machine.h"

namespace memplace::config {

/// The value of `nodes`. At most one member is set.
struct NodeChoice {
    bool given() const { return !numbers.empty() || tier || all; }

    std::vector<Node> numbers;  ///< in the order written, which `weights` and `block` follow
    std::optional<topology::Tier> tier;
    bool all = false;
};

struct Rule {
    bool asks_for_transparent_huge_pages() const {
        return huge_pages == plan::HugePages::kTransparent || huge_pages == plan::HugePages::kAlways;
    }

    std::string name;
    unsigned line = 0;

    plan::SourceSet sources{plan::Source::kHeap};  ///< as asked for; see sources_taken
    std::vector<std::string> variables;
    std::vector<std::string> mapped_files;
    std::vector<std::string> functions;
    std::vector<std::string> modules;
    std::vector<std::string> files;
    std::vector<SiteId> sites;
    std::vector<Interval> ranks;
    Bytes min_size = 0;
    Bytes max_size = kUnlimited;
    plan::Lifetime lifetime = plan::Lifetime::kAny;

    const Place* place = &place_named("default");
    NodeChoice nodes;
    std::vector<std::uint32_t> weights;
    plan::HugePages huge_pages = plan::HugePages::kAsSystem;
    Bytes reserved_page = 0;
    bool zero = true;
    bool lock = false;
    Bytes budget = kUnlimited;
    std::vector<SpillTarget> spill;
    std::optional<plan::Space> space;
    Replication replication;
};

struct Policy {
    /// "policy.toml:7", as errors and warnings begin.
    std::string where(unsigned line) const {
        return (path.empty() ? "built-in policy" : path) + ':' + std::to_string(line);
    }

    std::string path;  ///< empty for the built-in policy
    std::vector<Rule> rules;
    std::map<topology::Tier, NodeSet> tiers;
    unsigned tiers_line = 0;
    std::string profile;  ///< a relative path in the file is taken from the file's directory
    unsigned profile_line = 0;
    Nanoseconds short_lifetime = kSecond;
    std::string iteration;
    std::vector<std::string> phases;
    Budgets budgets;
    Migration migration;
    Collectives collectives;
};

/// The policy of a run that names none. It binds nothing, so it suits any machine. It leaves smaller blocks to glibc,
/// which serves them well: they come and go so often that even looking up their rule would slow the program.
inline constexpr std::string_view kBuiltinPolicy = R"(version = 1

[[rule]]
name = "large blocks"
min_size = "32 KiB"
place = "pool"
huge_pages = true
)";

/// Both throw InputError, with file, line and cause.
Policy read_policy(const std::string& path);
Policy parse_policy(std::string_view text, const std::string& path);

/// A `file` selector, taken apart.
struct SourcePlace {
    std::string pattern;
    unsigned line = 0;  ///< 0 for the whole file
};
SourcePlace parse_source_place(std::string_view text);

}  // namespace memplace::config
