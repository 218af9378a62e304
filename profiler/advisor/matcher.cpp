#include "profiler/advisor/matcher.h"

#include <algorithm>

#include "policy/match/function_name.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/selectors.h"
#include "profiler/advisor/sources.h"

namespace memplace::advisor {

using analysis::Site;

bool would_replicate_written_data(const Rule& rule) {
    return is_replication(rule.need) && std::ranges::any_of(rule.others, [](const Site* site) {
               return is_written(site->access) && !site->mortality.is_short();
           });
}

void Matcher::distribute(std::vector<Rule>& rules) {
    for (Rule& rule : rules) rule.own = rule.others = {};
    std::vector<plan::SourceSet> sources;
    std::ranges::transform(rules, std::back_inserter(sources), sources_of);
    for (const Site& site : model_.sites) {
        for (auto of_rule = sources.begin(); Rule & rule : rules) {
            if (!of_rule++->contains(site.source)) continue;
            if (site.totals.largest < rule.min_size || site.totals.smallest > rule.max_size) continue;
            if (!matches(rule, site)) continue;
            const bool meant = rule.kind == Rule::Kind::kOtherLarge || rule.meant.contains(&site);
            (meant ? rule.own : rule.others).push_back(&site);
            if (site.totals.largest <= rule.max_size) break;
        }
    }
}

bool Matcher::matches(const Rule& rule, const Site& site) {
    if (!rule.variables.empty()) return std::ranges::count(rule.variables, name_for_key(site)) > 0;
    if (!rule.mapped_files.empty()) return std::ranges::count(rule.mapped_files, name_for_key(site)) > 0;
    if (rule.only_short && !site.mortality.is_short()) return false;
    if (!rule.sites.empty()) return std::ranges::count(rule.sites, site.id) > 0;
    const auto passes_through = [&](const std::vector<bool>& frames) {
        return std::ranges::any_of(site.paths, [&](const analysis::Path& path) {
            return std::ranges::any_of(path, [&](std::size_t frame) { return frames[frame]; });
        });
    };
    const auto is_in_function = [&](const std::string& function) { return passes_through(frames_named(function)); };
    const auto is_at_line = [&](const std::string& line) { return passes_through(frames_at(line)); };
    return (rule.functions.empty() || std::ranges::any_of(rule.functions, is_in_function)) &&
           (rule.lines.empty() || std::ranges::any_of(rule.lines, is_at_line));
}

const std::vector<bool>& Matcher::frames_at(const std::string& line) {
    const auto [entry, added] = frames_at_.try_emplace(line);
    if (!added) return entry->second;
    const auto is_there = [&](const symbols::Location& location) { return source_line(location) == line; };
    for (const analysis::Frame& frame : model_.frames)
        entry->second.push_back(is_there(frame.call.location) || std::ranges::any_of(frame.call.inlined, is_there));
    return entry->second;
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
