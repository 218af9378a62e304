#include "profiler/report/rows.h"

#include <algorithm>
#include <map>

#include "profiler/analysis/together.h"

namespace memplace::report {
namespace {

using analysis::Group;
using analysis::Model;
using analysis::Site;

/// Each group takes its label and its lifetime from its first site.
std::vector<Group> gather_by(const Labels& labels, const Sites& sites, const auto& key_of) {
    std::map<decltype(key_of(*sites.front())), std::size_t> places;
    std::vector<Group> groups;
    for (const Site* site : sites) {
        const auto [place, is_new] = places.try_emplace(key_of(*site), groups.size());
        if (is_new) groups.push_back({.label = labels.of(*site), .short_lived = site->mortality.is_short()});
        groups[place->second].sites.push_back(site);
    }
    add_up(labels.model(), groups);
    return groups;
}

/// The groups of single sites may still look alike.
Rows choose_rows(const Labels& labels, const View& view, double least_weight) {
    const Model& model = labels.model();
    std::vector<Group> groups = gather_by(labels, all_sites(model), [&](const Site& site) {
        return labels.by() == By::kSite ? std::tuple(site.id, std::string(), false)
                                        : std::tuple(SiteId{}, labels.of(site), site.mortality.is_short());
    });
    const auto weight_of = [&](const Group& group) {
        return view.at_peak ? group.totals.at_peak_bytes / std::max(model.totals.peak_bytes, 1.0)
                            : weight(model, group.totals);
    };
    std::ranges::stable_sort(groups, std::greater(), weight_of);
    Rows rows;
    for (Group& group : groups) {
        if (view.at_peak) {
            std::erase_if(group.sites, [](const Site* site) { return site->totals.at_peak_bytes <= 0; });
            if (group.sites.empty()) continue;
        }
        if (rows.shown.size() < view.top.value_or(groups.size()) && weight_of(group) >= least_weight) {
            rows.shown.push_back(std::move(group));
        } else {
            rows.rest.insert(rows.rest.end(), group.sites.begin(), group.sites.end());
        }
    }
    return rows;
}

Sites sites_of(const std::vector<Group>& groups) {
    Sites sites;
    for (const Group& group : groups) sites.insert(sites.end(), group.sites.begin(), group.sites.end());
    return sites;
}

}  // namespace

const char* name_of(By by) {
    return by == By::kFunction ? "function" : by == By::kLine ? "line" : "site";
}

Labels::Labels(const Model& model, std::optional<By> by)
    : model_(model), lines_(model), by_(by.value_or(By::kFunction)) {
    if (!by && hides_most_in_one_function()) by_ = By::kLine;
}

std::string Labels::of(const Site& site) const {
    return by_ == By::kFunction ? model_.label(site) : lines_.label(site);
}

std::vector<Group> Labels::gather(const Sites& sites) const {
    return gather_by(*this, sites, [&](const Site& site) { return of(site); });
}

bool Labels::hides_most_in_one_function() const {
    constexpr double kMost = 0.5;
    constexpr double kNoticeable = 0.02;
    return std::ranges::any_of(gather(all_sites(model_)), [&](const Group& function) {
        if (weight(model_, function.totals) < kMost) return false;
        bool says_little = function.label == "main" || function.label == "MAIN__" || function.label == "<module>";
        std::map<std::string, analysis::Totals> by_line;
        for (const Site* site : function.sites) {
            const analysis::Totals& line = by_line[lines_.label(*site)] += site->totals;
            says_little |= lines_.is_inlined(*site) && weight(model_, line) >= kNoticeable;
        }
        const auto is_noticeable = [&](const auto& line) { return weight(model_, line.second) >= kNoticeable; };
        return says_little && std::ranges::count_if(by_line, is_noticeable) > 1;
    });
}

Rows rows_of(const Labels& labels, const View& view, double least_weight) {
    Rows rows = choose_rows(labels, view, least_weight);
    if (labels.by() != By::kSite) return rows;
    const std::vector<std::string> distinctions = labels.lines().distinctions(sites_of(rows.shown));
    for (std::size_t i = 0; i < distinctions.size(); ++i) rows.shown[i].label += distinctions[i];
    return rows;
}

Sites sites_in(const Model& model, const View& view) {
    if (!view.top && !view.at_peak) return all_sites(model);
    return sites_of(choose_rows(Labels(model, view.by.value_or(By::kSite)), view, 0).shown);
}

Sites all_sites(const Model& model) {
    Sites sites;
    sites.reserve(model.sites.size());
    for (const Site& site : model.sites) sites.push_back(&site);
    return sites;
}

}  // namespace memplace::report
