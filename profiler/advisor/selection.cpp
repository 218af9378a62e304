// A `function` key matches any of a site's frames, so a rule for a function also takes what its callees allocate. Each
// rule is therefore tried on the profile, after the rules before it, and kept only if it takes little else.
#include "profiler/advisor/selection.h"

#include <algorithm>
#include <bit>
#include <map>

#include "policy/match/function_name.h"
#include "profiler/advisor/candidates.h"
#include "profiler/advisor/policy_text.h"

namespace memplace::advisor {
namespace {

using analysis::Group;
using analysis::Model;
using analysis::Site;
using analysis::Totals;

/// How much a rule may take beside its own sites, as a part of their weight.
constexpr double kHardlyAny = 0.02;
constexpr double kLittle = 0.15;

/// Ways to select a group, the loosest first, since that best survives another input.
enum class Way { kLoose, kFromBelow, kBothSides, kByLifetime };

Rule rule_for(const Group& group, Bytes least_size, Way way) {
    const Totals& totals = group.totals;
    Rule rule{.kind = group.short_lived ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived,
              .name = group.short_lived ? "temporaries" : group.label,
              .meant = {group.sites.begin(), group.sites.end()}};
    for (const Site* site : group.sites) {
        if (site->function.empty()) rule.sites.push_back(site->id);
    }
    if (rule.sites.empty()) rule.functions = {group.label};

    rule.min_size = way == Way::kFromBelow || way == Way::kBothSides
                        ? std::max(std::bit_floor(totals.smallest), least_size)
                        : std::clamp(std::bit_floor(totals.smallest / 2), least_size, kLargeBlock);
    if (way == Way::kBothSides) rule.max_size = std::bit_ceil(std::min(totals.largest, kUnlimited / 2));
    // Without a profile, a run learns that a site is short-lived when its blocks die within a second.
    const bool can_learn = group.short_lived && totals.total_life < 0.25 * kSecond * totals.frees;
    rule.only_short = way == Way::kByLifetime && can_learn;
    return rule;
}

Rule united(Rule rule, const Rule& other) {
    rule.meant.insert(other.meant.begin(), other.meant.end());
    rule.functions.insert(rule.functions.end(), other.functions.begin(), other.functions.end());
    rule.sites.insert(rule.sites.end(), other.sites.begin(), other.sites.end());
    rule.min_size = std::min(rule.min_size, other.min_size);
    rule.max_size = std::max(rule.max_size, other.max_size);
    rule.only_short = rule.only_short || other.only_short;
    return rule;
}

class Selector {
public:
    explicit Selector(const Model& model) : model_(model) {}

    bool try_add(const Rule& rule, double tolerance) {
        std::vector<Rule> rules = rules_;
        rules.push_back(rule);
        return try_rules(std::move(rules), tolerance);
    }

    /// Temporaries share a rule where they can, and so a pool: one's freed blocks then serve the next.
    bool try_unite_temporaries() {
        for (std::size_t first = 0; first < rules_.size(); ++first) {
            for (std::size_t second = first + 1; second < rules_.size(); ++second) {
                const Rule& one = rules_[first];
                const Rule& other = rules_[second];
                const bool alike = one.kind == other.kind && one.sites.empty() == other.sites.empty();
                if (one.kind != Rule::Kind::kTemporaries || !alike) continue;
                for (const auto& [kept, dropped] : {std::pair(first, second), std::pair(second, first)}) {
                    std::vector<Rule> rules = rules_;
                    rules[kept] = united(one, other);
                    rules.erase(rules.begin() + static_cast<std::ptrdiff_t>(dropped));
                    if (try_rules(std::move(rules), kLittle)) return true;
                }
            }
        }
        return false;
    }

    std::vector<Rule> finish() && {
        rules_.emplace_back();
        distribute(rules_);
        return std::move(rules_);
    }

private:
    /// Adopts the rules if each gets most of what it is for, and little else.
    bool try_rules(std::vector<Rule> rules, double tolerance) {
        distribute(rules);
        for (const Rule& rule : rules) {
            const double own = weight(model_, model_.sum(rule.own));
            const double meant = weight(model_, model_.sum({rule.meant.begin(), rule.meant.end()}));
            if (own < meant / 2 || weight(model_, model_.sum(rule.others)) > tolerance * own) return false;
        }
        rules_ = std::move(rules);
        return true;
    }

    /// Gives each site to the first rule that matches, and to later ones too if its largest blocks get past that one.
    void distribute(std::vector<Rule>& rules) {
        for (Rule& rule : rules) rule.own = rule.others = {};
        for (const Site& site : model_.sites) {
            for (Rule& rule : rules) {
                if (site.totals.largest < rule.min_size || site.totals.smallest > rule.max_size) continue;
                if (!matches(rule, site)) continue;
                const bool meant = rule.kind == Rule::Kind::kOtherLarge || rule.meant.contains(&site);
                (meant ? rule.own : rule.others).push_back(&site);
                if (site.totals.largest <= rule.max_size) break;
            }
        }
    }

    bool matches(const Rule& rule, const Site& site) {
        if (rule.only_short && !site.mortality.is_short()) return false;
        if (!rule.sites.empty()) return std::ranges::count(rule.sites, site.id) > 0;
        const auto passes_through = [&](const std::string& function) {
            const std::vector<bool>& named = frames_named(function);
            return std::ranges::any_of(site.paths, [&](const analysis::Path& path) {
                return std::ranges::any_of(path, [&](std::size_t frame) { return named[frame]; });
            });
        };
        return rule.functions.empty() || std::ranges::any_of(rule.functions, passes_through);
    }

    /// By the preload's own test, which also knows a Fortran procedure without its module.
    const std::vector<bool>& frames_named(const std::string& function) {
        const auto [entry, added] = frames_named_.try_emplace(function);
        if (!added) return entry->second;
        const std::string pattern = pattern_for(function);
        for (const analysis::Frame& frame : model_.frames) {
            const std::string& symbol = frame.call.symbol;
            entry->second.push_back(!symbol.empty() && match::FunctionName(symbol).matches(pattern));
        }
        return entry->second;
    }

    const Model& model_;
    std::vector<Rule> rules_;
    std::map<std::string, std::vector<bool>> frames_named_;
};

}  // namespace

std::vector<Rule> select_rules(const Model& model) {
    const Bytes least_size = least_affordable_size(model);
    std::vector<Group> waiting = candidates(model, least_size);
    Selector selector(model);
    // A caller may have to wait until the rules for its callees stand before it, so each success starts a new round.
    const auto add_one = [&](double tolerance) {
        for (const Way way : {Way::kLoose, Way::kFromBelow, Way::kBothSides, Way::kByLifetime}) {
            for (auto group = waiting.begin(); group != waiting.end(); ++group) {
                if (!selector.try_add(rule_for(*group, least_size, way), tolerance)) continue;
                waiting.erase(group);
                return true;
            }
        }
        return false;
    };
    for (const double tolerance : {kHardlyAny, kLittle}) {
        while (add_one(tolerance)) continue;
    }
    while (selector.try_unite_temporaries()) continue;
    return std::move(selector).finish();
}

}  // namespace memplace::advisor
