#include "profiler/analysis/summary.h"

#include <algorithm>
#include <map>

#include "policy/base/text.h"
#include "profiler/analysis/wording.h"

namespace memplace::analysis {

std::vector<Group> groups_of(const Model& model) {
    std::map<std::pair<std::string, bool>, std::vector<const Site*>> members;
    for (const Site& site : model.sites) members[{model.label(site), site.mortality.is_short()}].push_back(&site);
    std::vector<Group> groups;
    groups.reserve(members.size());
    for (const auto& [key, sites] : members) groups.push_back({key.first, key.second, sites, model.sum(sites)});
    std::ranges::stable_sort(groups, std::greater(), [&](const Group& group) { return weight(model, group.totals); });
    return groups;
}

double weight(const Model& model, const Totals& totals) {
    return std::max(totals.peak_bytes / std::max(model.totals.peak_bytes, 1.0),
                    totals.bytes / std::max(model.totals.bytes, 1.0));
}

std::string describe_sizes(const Totals& totals) {
    const std::string smallest = format_bytes(totals.smallest);
    const std::string largest = format_bytes(totals.largest);
    return smallest == largest ? largest : smallest + " to " + largest;
}

std::string describe_blocks(const Totals& totals) {
    const std::string blocks = counted(totals.allocations, "block") + " of " + describe_sizes(totals);
    return whole(totals.allocations) == 1 ? blocks : blocks + ", " + format_amount(totals.bytes) + " in all";
}

std::string describe_life(const Totals& totals) {
    if (whole(totals.frees) == 0) return "never freed";
    const bool some_live = totals.frees < 0.99 * totals.allocations;
    return (some_live ? format_count(totals.frees) + " freed, after " : "freed after ") +
           format_duration(whole(totals.total_life / totals.frees)) + (whole(totals.frees) > 1 ? " on average" : "");
}

std::string describe_processes(const Model& model) {
    const std::string ranks = (model.ranks.size() > 1 ? " (ranks " : " (rank ") + format_numbers(model.ranks) + ')';
    return counted(static_cast<double>(model.processes.size()), "process", "processes") +
           (model.ranks.empty() ? "" : ranks) + ", " + format_duration(model.duration);
}

}  // namespace memplace::analysis
