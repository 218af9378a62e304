// A rule as the advisor builds it, before it is written as TOML.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "policy/topology/machine.h"
#include "profiler/advisor/need.h"
#include "profiler/analysis/model.h"

namespace memplace::advisor {

/// From this size up, the built-in policy pools a block. So does every advised policy.
inline constexpr Bytes kLargeBlock = 32 * kKiB;

struct Rule {
    enum class Kind { kTemporaries, kLongLived, kOtherLarge, kBySizeAlone };

    std::size_t key_count() const {
        return functions.size() + lines.size() + sites.size() + variables.size() + mapped_files.size();
    }

    Kind kind = Kind::kOtherLarge;
    std::string name = "large blocks";
    std::set<const analysis::Site*> meant;  ///< the sites that it is for
    Need need = Need::kNothing;

    std::vector<std::string> functions;  ///< names, not yet patterns
    std::vector<std::string> lines;      ///< for `file`
    std::vector<std::string> variables;
    std::vector<std::string> mapped_files;
    std::vector<SiteId> sites;
    Bytes min_size = kLargeBlock;
    Bytes max_size = kUnlimited;
    bool only_short = false;  ///< it needs a `lifetime` key to tell its blocks from others

    // The sites that reach this rule and match it: those that it is for, and the rest.
    std::vector<const analysis::Site*> own;
    std::vector<const analysis::Site*> others;

    const config::Place* place = place_of(Need::kPool);
    std::string why;
    bool huge_pages = true;              ///< where the machine has them
    std::optional<topology::Tier> tier;  ///< its `nodes`
    std::string why_tier;
    std::vector<std::string> more_keys;  ///< whole lines of TOML
};

/// Gives the rule the place that meets the need of its own sites.
inline void meet(Rule& rule, Need need, const Needs& needs) {
    rule.need = need;
    rule.place = place_of(need);
    rule.why = needs.reason(rule.own, need);
    rule.huge_pages = needs.suits_huge_pages(rule.own, need);
}

inline bool place_alike(const Rule& one, const Rule& other) {
    const auto placement = [](const Rule& rule) { return std::tie(rule.place, rule.tier, rule.huge_pages); };
    return placement(one) == placement(other) && one.more_keys.empty() && other.more_keys.empty();
}

/// A policy in the making.
struct Advice {
    std::vector<std::string> notes;    ///< comments at the top
    std::vector<std::string> options;  ///< whole lines of the [options] table
    std::vector<Rule> rules;           ///< in their order; the last is for the other large blocks
    std::vector<Rule> served;          ///< dropped, since the last rule does the same for their blocks
    std::string prediction;            ///< of the notes, those that a budget brings, laid out for a terminal
};

}  // namespace memplace::advisor
