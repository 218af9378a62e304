// A `function` key matches any of a site's frames, so a rule for a function also takes what its callees allocate. Each
// rule is therefore tried on the profile, after the rules before it, and kept only if it takes little else.
#include "profiler/advisor/selection.h"

#include <algorithm>
#include <bit>

#include "profiler/advisor/candidates.h"
#include "profiler/advisor/matcher.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;
using analysis::Totals;

/// How much a rule may take beside its own sites, as a part of their weight.
constexpr double kHardlyAny = 0.02;
constexpr double kLittle = 0.15;

/// Ways to select a group, the loosest first, since that best survives another input.
enum class Way { kLoose, kFromBelow, kBothSides, kByLifetime, kBySite };

Rule rule_for(const Candidate& group, Bytes least_size, Way way) {
    const Totals& totals = group.totals;
    Rule rule{.kind = group.short_lived ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived,
              .name = group.short_lived ? "temporaries" : group.label,
              .meant = {group.sites.begin(), group.sites.end()},
              .need = group.need};
    // Only a place that differs from the built-in policy's is worth a rule that no rebuild keeps.
    const bool by_site = way == Way::kBySite && !place_for(group.need)->pools();
    for (const Site* site : group.sites) {
        if (by_site || site->function.empty()) rule.sites.push_back(site->id);
    }
    if (rule.sites.empty()) rule.functions = {group.label};

    rule.min_size = way == Way::kFromBelow || way == Way::kBothSides
                        ? std::max(bit_floor(totals.smallest), least_size)
                        : std::clamp(bit_floor(totals.smallest / 2), least_size, kLargeBlock);
    if (way == Way::kBothSides) rule.max_size = bit_ceil(std::min(totals.largest, kUnlimited / 2));
    // Without a profile, a run learns that a site is short-lived when its blocks die within a second.
    const bool can_learn = group.short_lived && totals.total_life < 0.25 * kSecond * totals.frees;
    rule.only_short = way == Way::kByLifetime && can_learn;
    return rule;
}

/// Temporaries share a pool, so that one's freed blocks serve the next, and tables share the cost of replication.
bool may_unite(const Rule& one, const Rule& other) {
    return one.need == other.need && (one.need == Need::kPool || is_replication(one.need)) &&
           one.sites.empty() == other.sites.empty();
}

bool would_replicate_written_data(const Rule& rule) {
    return is_replication(rule.need) && std::ranges::any_of(rule.others, [](const Site* site) {
               return is_written(site->access) && !site->mortality.is_short();
           });
}

Rule united(Rule rule, const Rule& other) {
    if (is_replication(rule.need)) rule.name = "tables";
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

    bool try_unite() {
        for (std::size_t first = 0; first < rules_.size(); ++first) {
            for (std::size_t second = first + 1; second < rules_.size(); ++second) {
                const Rule& one = rules_[first];
                const Rule& other = rules_[second];
                if (!may_unite(one, other)) continue;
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
        matcher_.distribute(rules_);
        return std::move(rules_);
    }

private:
    /// Adopts the rules if each gets most of what it is for, and little else.
    bool try_rules(std::vector<Rule> rules, double tolerance) {
        matcher_.distribute(rules);
        for (const Rule& rule : rules) {
            const double own = weight(model_, model_.sum(rule.own));
            const double meant = weight(model_, model_.sum({rule.meant.begin(), rule.meant.end()}));
            if (own < meant / 2 || weight(model_, model_.sum(rule.others)) > tolerance * own) return false;
            if (would_replicate_written_data(rule)) return false;
        }
        rules_ = std::move(rules);
        return true;
    }

    const Model& model_;
    std::vector<Rule> rules_;
    Matcher matcher_{model_};
};

}  // namespace

std::vector<Rule> select_rules(const Model& model, const Needs& needs) {
    const Bytes least_size = least_affordable_size(model);
    std::vector<Candidate> waiting = candidates(model, needs, least_size);
    Selector selector(model);
    // A caller may have to wait until the rules for its callees stand before it, so each success starts a new round.
    const auto add_one = [&](double tolerance, std::initializer_list<Way> ways) {
        for (const Way way : ways) {
            for (auto group = waiting.begin(); group != waiting.end(); ++group) {
                if (!selector.try_add(rule_for(*group, least_size, way), tolerance)) continue;
                waiting.erase(group);
                return true;
            }
        }
        return false;
    };
    for (const double tolerance : {kHardlyAny, kLittle}) {
        while (add_one(tolerance, {Way::kLoose, Way::kFromBelow, Way::kBothSides, Way::kByLifetime})) continue;
    }
    // Once one of a function's objects has gone by its sites, the function may tell the others apart again.
    while (add_one(kLittle, {Way::kLoose, Way::kFromBelow, Way::kBothSides, Way::kBySite})) continue;
    while (selector.try_unite()) continue;
    std::vector<Rule> rules = std::move(selector).finish();
    for (Rule& rule : rules) meet(rule, rule.need, needs);
    return rules;
}

}  // namespace memplace::advisor
