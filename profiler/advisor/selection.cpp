// A `function` key matches any of a site's frames, so a rule for a function also takes what its callees allocate. Each
// rule is therefore tried on the profile, after the rules before it, and kept only if it takes little else.
#include "profiler/advisor/selection.h"

#include <algorithm>
#include <bit>

#include "policy/base/text.h"
#include "profiler/advisor/candidates.h"
#include "profiler/advisor/selectors.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;
using analysis::Totals;

/// How much a rule may take beside its own sites, as a part of their weight.
constexpr double kHardlyAny = 0.02;
constexpr double kLittle = 0.15;
constexpr double kLittleToCopy = 0.05;

/// Ways to select a group, the loosest first, since that best survives another input.
enum class Way { kLoose, kFromBelow, kBothSides, kByLifetime, kByLine, kByCallersLine, kBySizeAlone, kBySite };

bool give_keys(const Model& model, Way way, Rule& rule) {
    if (way < Way::kByLine) {
        const auto is_unnamed = [](const Site* site) { return site->function.empty(); };
        return select_by(std::ranges::any_of(rule.meant, is_unnamed) ? Key::kSite : Key::kFunction, model, rule);
    }
    // Only a place that differs from the built-in policy's is worth a rule that a change of the source undoes.
    if (place_of(rule.need)->pools()) return false;
    const Key key = way == Way::kByLine          ? Key::kLine
                    : way == Way::kByCallersLine ? Key::kCallersLine
                    : way == Way::kBySizeAlone   ? Key::kSizeAlone
                                                 : Key::kSite;
    return select_by(key, model, rule);
}

std::optional<Rule> rule_for(const Model& model, const Candidate& group, Bytes least_size, Way way) {
    const Totals& totals = group.totals;
    Rule rule{.kind = group.short_lived ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived,
              .name = group.short_lived ? "temporaries" : name_for(model, *group.sites[0]),
              .meant = {group.sites.begin(), group.sites.end()},
              .need = group.need};
    if (!give_keys(model, way, rule)) return std::nullopt;
    if (way == Way::kBySizeAlone) way = Way::kBothSides;

    rule.min_size = way == Way::kFromBelow || way == Way::kBothSides
                        ? std::max(bit_floor(totals.smallest), least_size)
                        : std::clamp(bit_floor(totals.smallest / 2), least_size, kLargeBlock);
    if (way == Way::kBothSides) rule.max_size = bit_ceil(std::min(totals.largest, kUnlimited / 2));
    rule.only_short = way == Way::kByLifetime && group.short_lived && can_be_learned_as_short(totals);
    return rule;
}

/// Temporaries share a pool, so that one's freed blocks serve the next, and tables share the cost of replication. Other
/// arrays with one place share a rule to keep the policy short.
std::optional<Rule> united(Rule rule, const Rule& other) {
    const bool may_unite = rule.need == Need::kPool || !place_of(rule.need)->pools();
    if (rule.need != other.need || !may_unite || !unite_selectors(rule, other)) return std::nullopt;
    if (rule.need != Need::kPool) {
        rule.name = is_replication(rule.need)        ? "tables"
                    : rule.need == Need::kInterleave ? "shared arrays"
                                                     : "arrays that follow their threads";
    }
    return rule;
}

class Selector {
public:
    Selector(const Model& model, Matcher& matcher) : model_(model), matcher_(matcher) {}

    bool try_add(const Rule& rule, double tolerance) {
        std::vector<Rule> rules = rules_;
        rules.push_back(rule);
        return try_rules(std::move(rules), tolerance);
    }

    bool try_unite() {
        for (std::size_t first = 0; first < rules_.size(); ++first) {
            for (std::size_t second = first + 1; second < rules_.size(); ++second) {
                const std::optional<Rule> both = united(rules_[first], rules_[second]);
                if (!both) continue;
                for (const auto& [kept, dropped] : {std::pair(first, second), std::pair(second, first)}) {
                    std::vector<Rule> rules = rules_;
                    rules[kept] = *both;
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
            // Blocks that come and go once do no harm in any place but a pool, whose pages they would touch first.
            Sites others = rule.others;
            if (!place_of(rule.need)->pools())
                std::erase_if(others, [](const Site* site) { return is_passing(*site); });
            const double most = is_replication(rule.need) ? std::min(tolerance, kLittleToCopy) : tolerance;
            if (own < meant / 2 || weight(model_, model_.sum(others)) > most * own) return false;
            if (would_replicate_written_data(rule)) return false;
        }
        rules_ = std::move(rules);
        return true;
    }

    const Model& model_;
    Matcher& matcher_;
    std::vector<Rule> rules_;
};

}  // namespace

Advice select_rules(const Model& model, const Needs& needs, Matcher& matcher, std::size_t most_objects) {
    const Bytes least_size = least_affordable_size(model);
    std::vector<Candidate> waiting = candidates(model, needs, least_size, most_objects);
    Selector selector(model, matcher);
    // A caller may have to wait until the rules for its callees stand before it, so each success starts a new round.
    const auto add_one = [&](double tolerance, std::initializer_list<Way> ways) {
        for (const Way way : ways) {
            for (auto group = waiting.begin(); group != waiting.end(); ++group) {
                const std::optional<Rule> rule = rule_for(model, *group, least_size, way);
                if (!rule || !selector.try_add(*rule, tolerance)) continue;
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
    while (add_one(kLittle, {Way::kLoose, Way::kFromBelow, Way::kBothSides, Way::kByLine, Way::kByCallersLine,
                             Way::kBySizeAlone, Way::kBySite}))
        continue;
    while (selector.try_unite()) continue;
    Advice advice{.rules = std::move(selector).finish()};
    for (Rule& rule : advice.rules) meet(rule, rule.need, needs);
    std::erase_if(waiting, [](const Candidate& group) { return place_of(group.need)->pools(); });
    if (!waiting.empty()) {
        advice.notes.push_back("Some blocks of " + waiting[0].label + " would gain from " +
                               in_quotes(place_of(waiting[0].need)->name) +
                               ", but no short rule tells them from others.");
    }
    return advice;
}

}  // namespace memplace::advisor
