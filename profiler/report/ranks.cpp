#include "profiler/report/ranks.h"

#include <algorithm>
#include <functional>
#include <map>

#include "profiler/analysis/timeline.h"

namespace memplace::report {
namespace {

using analysis::Model;

std::size_t place_of(const Model& model, unsigned rank) {
    return static_cast<std::size_t>(std::ranges::lower_bound(model.ranks, rank) - model.ranks.begin());
}

/// `peaks` has one for each of the model's ranks.
Balance balance_among(const Model& model, const std::vector<double>& peaks) {
    if (peaks.empty()) return {};
    const auto fullest = std::ranges::max_element(peaks);
    Balance balance{.least = std::ranges::min(peaks),
                    .most = *fullest,
                    .fullest_rank = model.ranks[static_cast<std::size_t>(fullest - peaks.begin())]};
    for (const double peak : peaks) balance.mean += peak;
    balance.mean /= static_cast<double>(peaks.size());
    return balance;
}

}  // namespace

std::vector<double> peaks_by_rank(const Model& model, const analysis::Group& group) {
    std::vector<double> peaks(model.ranks.size());
    double sum_of_peaks = 0;
    for (const analysis::Site* site : group.sites) {
        sum_of_peaks += site->totals.peak_bytes;
        const bool in_all = site->ranks.size() == peaks.size();
        for (std::size_t i = 0; i < site->peak_by_rank.size(); ++i) {
            peaks[in_all ? i : place_of(model, site->ranks[i])] += site->peak_by_rank[i];
        }
    }
    const double overlap = sum_of_peaks > 0 ? group.totals.peak_bytes / sum_of_peaks : 0;
    for (std::size_t i = 0; i < peaks.size(); ++i) peaks[i] = std::min(peaks[i] * overlap, model.peak_by_rank[i]);
    return peaks;
}

Balance balance_of(const Model& model, const analysis::Group& group) {
    return balance_among(model, peaks_by_rank(model, group));
}

Balance balance_of(const Model& model, const analysis::Site& site) {
    return balance_of(model, analysis::Group{.sites = {&site}, .totals = site.totals});
}

Balance balance_of(const Model& model) {
    return balance_among(model, model.peak_by_rank);
}

std::vector<Host> hosts_of(const Model& model) {
    std::map<std::string, std::vector<std::size_t>> processes;
    for (std::size_t i = 0; i < model.processes.size(); ++i) processes[model.processes[i].host].push_back(i);
    const analysis::Timeline timeline(model.processes);
    std::vector<Host> hosts;
    for (const auto& [name, indices] : processes) {
        const auto together = [&](auto amount) {
            std::vector<analysis::ProcessPeak> peaks;
            peaks.reserve(indices.size());
            for (const std::size_t i : indices)
                peaks.push_back({i, static_cast<double>(std::invoke(amount, model.processes[i]))});
            return timeline.joint_peak(peaks);
        };
        using read::Process;
        const auto of_heap = [](const Process& process) { return process.peak_bytes - process.beyond_heap_bytes; };
        const auto unshared = [](const Process& process) { return process.peak_resident - process.shared_resident; };
        Host& host = hosts.emplace_back(name, together(of_heap), together(unshared), together(&Process::outside_heap));
        host.beyond_heap = together(&Process::beyond_heap_bytes);
        for (const std::size_t i : indices) {
            host.limit = std::max(host.limit, static_cast<double>(model.processes[i].memory_limit));
        }
    }
    std::ranges::stable_sort(hosts, std::greater(), [](const Host& host) {
        return std::pair(host.limit > 0 ? host.resident / host.limit : 0, host.heap);
    });
    return hosts;
}

}  // namespace memplace::report
