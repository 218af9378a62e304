// A `function` key matches any of a site's frames, so a rule for a function also takes what its callees allocate. Each
// rule is therefore tried on the profile, after the rules before it, and kept only if it takes little else.
#include "profiler/advisor/selection.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "policy/match/function_name.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/analysis/summary.h"

namespace memplace::advisor {
namespace {

using analysis::Group;
using analysis::Model;
using analysis::Site;
using analysis::Totals;

constexpr std::size_t kMostGroups = 8;
constexpr double kLeastWeight = 0.03;
/// A rule has huge pages of its own, so with less it would mostly add to the memory in use.
constexpr double kLeastPeak = 4 * kMiB;
constexpr double kLeastTurnover = 16 * kMiB;

double mean_size(const Totals& totals) {
    return totals.bytes / totals.allocations;
}

/// A rule that names a function makes every block from its `min_size` up pay for finding its site.
/// This is the least size at which that costs under half a percent of the run.
Bytes least_affordable_size(const Model& model) {
    constexpr double kLookup = 250;  // nanoseconds, for a full walk of the stack
    double budget = 0;
    for (const read::Process& process : model.processes) budget += 0.005 * static_cast<double>(process.duration);
    Bytes size = kKiB;
    for (; size < kLargeBlock; size *= 2) {
        double blocks = 0;
        for (const Site& site : model.sites) {
            if (site.totals.largest < size) continue;
            blocks += std::min(site.totals.allocations, site.totals.bytes / static_cast<double>(size));
        }
        if (blocks * kLookup <= budget) break;
    }
    return size;
}

/// Whether something that survives the next start of the program can select the site.
bool is_selectable(const Model& model, const Site& site) {
    return !site.function.empty() ||
           std::ranges::none_of(site.stack(), [&](std::size_t frame) { return model.frames[frame].stale; });
}

/// The groups that deserve a rule, each without its sites of tiny blocks.
std::vector<Group> worthy_groups(const Model& model, Bytes least_size) {
    const auto processes = static_cast<double>(std::max<std::size_t>(model.ranks.size(), 1));
    std::vector<Group> worthy;
    for (Group& group : groups_of(model)) {
        const double slight = 0.01 * weight(model, group.totals) / static_cast<double>(group.sites.size());
        std::erase_if(group.sites, [&](const Site* site) {
            return mean_size(site->totals) < static_cast<double>(least_size) || weight(model, site->totals) < slight ||
                   !is_selectable(model, *site);
        });
        group.totals = model.sum(group.sites);
        // A pool does nothing for a temporary that comes only once.
        const bool recurs = std::ranges::any_of(
            group.sites, [](const Site* site) { return site->totals.bytes >= 2 * site->totals.peak_bytes; });
        const bool matters = group.short_lived ? recurs && group.totals.bytes >= kLeastTurnover * processes
                                               : group.totals.peak_bytes >= kLeastPeak * processes;
        if (matters && weight(model, group.totals) >= kLeastWeight) worthy.push_back(std::move(group));
        if (worthy.size() == kMostGroups) break;
    }
    return worthy;
}

/// Ways to select a group, the loosest first, since that best survives another input.
enum class Way { kLoose, kFromBelow, kBothSides, kByLifetime };

Rule rule_for(const Group& group, Bytes least_size, Way way) {
    const Totals& totals = group.totals;
    Rule rule{.kind = group.short_lived ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived, .labels = {group.label}};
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

class Selector {
public:
    explicit Selector(const Model& model) : model_(model) {}

    /// Adds the rule if, in every rule, at most `tolerance` of what it takes is then not what it is for.
    bool try_add(const Rule& rule, double tolerance) {
        for (std::vector<Rule>& rules : ways_to_add(rule)) {
            distribute(rules);
            const auto is_sound = [&](const Rule& each) { return takes_its_own(each, tolerance); };
            if (!std::ranges::all_of(rules, is_sound)) continue;
            rules_ = std::move(rules);
            return true;
        }
        return false;
    }

    std::vector<Rule> finish() && {
        rules_.emplace_back();
        distribute(rules_);
        return std::move(rules_);
    }

private:
    /// Temporaries share a rule where they can, and so a pool: one's freed blocks then serve the next.
    std::vector<std::vector<Rule>> ways_to_add(const Rule& rule) const {
        std::vector<std::vector<Rule>> ways;
        for (std::size_t i = 0; i < rules_.size() && rule.kind == Rule::Kind::kTemporaries; ++i) {
            if (rules_[i].kind != rule.kind || rules_[i].sites.empty() != rule.sites.empty()) continue;
            Rule& joint = ways.emplace_back(rules_)[i];
            joint.labels.push_back(rule.labels.front());
            joint.functions.insert(joint.functions.end(), rule.functions.begin(), rule.functions.end());
            joint.sites.insert(joint.sites.end(), rule.sites.begin(), rule.sites.end());
            joint.min_size = std::min(joint.min_size, rule.min_size);
            joint.max_size = std::max(joint.max_size, rule.max_size);
            joint.only_short = joint.only_short || rule.only_short;
        }
        ways.emplace_back(rules_).push_back(rule);
        return ways;
    }

    /// Gives each site to the first rule that matches, and to later ones too if its largest blocks get past that one.
    void distribute(std::vector<Rule>& rules) {
        for (Rule& rule : rules) rule.taken.clear();
        for (const Site& site : model_.sites) {
            for (Rule& rule : rules) {
                if (site.totals.largest < rule.min_size || site.totals.smallest > rule.max_size) continue;
                if (!matches(rule, site)) continue;
                rule.taken.push_back(&site);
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

    bool takes_its_own(const Rule& rule, double tolerance) const {
        Totals own;
        Totals all;
        std::set<std::string> labels_seen;
        for (const Site* site : rule.taken) {
            all += site->totals;
            const std::string label = model_.label(*site);
            const bool right_life = site->mortality.is_short() == (rule.kind == Rule::Kind::kTemporaries);
            if (!right_life || std::ranges::count(rule.labels, label) == 0) continue;
            own += site->totals;
            labels_seen.insert(label);
        }
        return labels_seen.size() == rule.labels.size() && own.bytes >= (1 - tolerance) * all.bytes &&
               own.peak_bytes >= (1 - tolerance) * all.peak_bytes;
    }

    const Model& model_;
    std::vector<Rule> rules_;
    std::map<std::string, std::vector<bool>> frames_named_;
};

}  // namespace

std::vector<Rule> select_rules(const Model& model) {
    const Bytes least_size = least_affordable_size(model);
    std::vector<Group> waiting = worthy_groups(model, least_size);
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
    for (const double tolerance : {0.02, 0.15}) {
        while (add_one(tolerance)) continue;
    }
    return std::move(selector).finish();
}

}  // namespace memplace::advisor
