#include "profiler/analysis/together.h"

#include <algorithm>
#include <unordered_map>

namespace memplace::analysis {
namespace {

struct Overlap {
    double joint_peak = 0;
    double sum_of_peaks = 0;
};

std::vector<Overlap> overlaps_of(const Model& model, const std::vector<Group>& groups) {
    const std::size_t none = groups.size();
    std::unordered_map<SiteId, std::size_t> group_of_site;
    for (std::size_t group = 0; group < groups.size(); ++group) {
        if (groups[group].sites.size() < 2) continue;
        for (const Site* site : groups[group].sites) group_of_site[site->id] = group;
    }
    std::vector<Overlap> overlaps(none + 1);
    for (const Levels& levels : model.levels) {
        std::vector<std::size_t> group_of_holder;
        group_of_holder.reserve(levels.holders.size());
        for (const Levels::Holder& holder : levels.holders) {
            const auto found = group_of_site.find(holder.site);
            group_of_holder.push_back(found != group_of_site.end() ? found->second : none);
            overlaps[group_of_holder.back()].sum_of_peaks += holder.peak_bytes;
        }
        std::vector<double> live(none + 1);
        std::vector<double> most(none + 1);
        for (const Levels::Change& change : levels.changes) {
            const std::size_t group = group_of_holder[change.holder];
            live[group] += change.bytes;
            most[group] = std::max(most[group], live[group]);
        }
        for (std::size_t group = 0; group < none; ++group) overlaps[group].joint_peak += most[group];
    }
    return overlaps;
}

}  // namespace

void add_up(const Model& model, std::vector<Group>& groups) {
    const std::vector<Overlap> overlaps = overlaps_of(model, groups);
    for (std::size_t index = 0; index < groups.size(); ++index) {
        Totals totals;
        double highest = 0;
        for (const Site* site : groups[index].sites) {
            totals += site->totals;
            highest = std::max(highest, site->totals.peak_bytes);
        }
        const auto [joint_peak, sum_of_peaks] = overlaps[index];
        if (joint_peak > 0 && joint_peak < sum_of_peaks) totals.peak_bytes *= joint_peak / sum_of_peaks;
        totals.peak_bytes =
            std::min(std::max({totals.peak_bytes, highest, totals.at_peak_bytes}), model.totals.peak_bytes);
        groups[index].totals = totals;
    }
}

Totals together(const Model& model, const std::vector<const Site*>& sites) {
    std::vector<Group> one{{.sites = sites}};
    add_up(model, one);
    return one.front().totals;
}

}  // namespace memplace::analysis
