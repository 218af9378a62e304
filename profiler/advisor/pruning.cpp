#include "profiler/advisor/pruning.h"

#include <algorithm>

#include "profiler/advisor/candidates.h"
#include "profiler/advisor/sources.h"

namespace memplace::advisor {
namespace {

/// Whether it pools blocks that are too small for the last rule, and enough of them to repay its cost.
bool reaches_further(const analysis::Model& model, const Rule& rule) {
    Sites small = rule.own;
    std::erase_if(
        small, [](const analysis::Site* site) { return site->totals.bytes >= kLargeBlock * site->totals.allocations; });
    return rule.min_size < kLargeBlock && rule.need != Need::kFirstTouch && is_worth_a_rule(model, small, rule.need);
}

}  // namespace

void prune(const analysis::Model& model, const Needs& needs, Matcher& matcher, Advice& advice) {
    std::vector<Rule>& rules = advice.rules;
    for (Rule& rule : rules) rule.meant.insert(rule.own.begin(), rule.own.end());
    // From the end, since a rule may be needed only to keep its blocks from a later one.
    for (std::size_t i = rules.size() - 1; i-- > 0;) {
        const Rule& rule = rules[i];
        if (rule.place->pools() && gains_beyond_heap(rule)) continue;
        if (rule.place->pools() && !sources_of(rule).contains(plan::Source::kHeap)) {
            rules.erase(rules.begin() + static_cast<std::ptrdiff_t>(i));
            continue;
        }
        if (!place_alike(rule, rules.back()) || reaches_further(model, rule)) continue;
        // In one pool, a long-lived array would get pages that a temporary had first touched on another node.
        if (rule.kind == Rule::Kind::kTemporaries && needs.has_threads_on_several_nodes()) continue;

        std::vector<Rule> without = rules;
        without.erase(without.begin() + static_cast<std::ptrdiff_t>(i));
        matcher.distribute(without);
        const auto would_misplace = [&](const Rule& later) {
            const auto is_ours = [&](const analysis::Site* site) { return rule.meant.contains(site); };
            return !place_alike(later, rule) && std::ranges::any_of(later.others, is_ours);
        };
        if (std::any_of(without.begin() + static_cast<std::ptrdiff_t>(i), without.end(), would_misplace)) continue;
        advice.served.insert(advice.served.begin(), rule);
        rules = std::move(without);
    }
}

}  // namespace memplace::advisor
