#include "profiler/advisor/matcher.h"

#include <algorithm>

#include "policy/match/function_name.h"
#include "profiler/advisor/policy_text.h"

namespace memplace::advisor {

using analysis::Site;

void Matcher::distribute(std::vector<Rule>& rules) {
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

bool Matcher::matches(const Rule& rule, const Site& site) {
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
const std::vector<bool>& Matcher::frames_named(const std::string& function) {
    const auto [entry, added] = frames_named_.try_emplace(function);
    if (!added) return entry->second;
    const std::string pattern = pattern_for(function);
    for (const analysis::Frame& frame : model_.frames) {
        const std::string& symbol = frame.call.symbol;
        entry->second.push_back(!symbol.empty() && match::FunctionName(symbol).matches(pattern));
    }
    return entry->second;
}

}  // namespace memplace::advisor
