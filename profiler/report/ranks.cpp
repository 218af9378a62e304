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

Balance balance_of(const Model& model, const std::vector<const analysis::Site*>& sites) {
    std::vector<double> peaks(model.ranks.size());
    for (const analysis::Site* site : sites) {
        const bool in_all = site->ranks.size() == peaks.size();
        for (std::size_t i = 0; i < site->peak_by_rank.size(); ++i) {
            peaks[in_all ? i : place_of(model, site->ranks[i])] += site->peak_by_rank[i];
        }
    }
    return balance_among(model, peaks);
}

Balance balance_of(const Model& model) {
    std::vector<double> peaks(model.ranks.size());
    for (const read::Process& process : model.processes) {
        if (process.rank == format::kNoRank) continue;
        double& peak = peaks[place_of(model, static_cast<unsigned>(process.rank))];
        peak = std::max(peak, process.peak_bytes);
    }
    return balance_among(model, peaks);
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
        const auto unshared = [](const Process& process) { return process.peak_resident - process.shared_resident; };
        Host& host = hosts.emplace_back(name, together(&Process::peak_bytes), together(unshared),
                                        together(&Process::outside_heap));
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
