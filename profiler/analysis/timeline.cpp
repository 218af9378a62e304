#include "profiler/analysis/timeline.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

namespace memplace::analysis {
namespace {

/// The processes of one run, so far.
class Run {
public:
    bool takes(const read::Process& process) const {
        const bool related =
            pids_.contains({process.host, process.parent_pid}) || pids_.contains({process.host, process.pid});
        // Ranks that start late, or on a host whose clock is off, need not overlap the others.
        const bool new_rank = process.rank != format::kNoRank && !ranks_.empty() && !ranks_.contains(process.rank);
        return process.started <= end_ || related || (new_rank && jobs_.contains(process.job));
    }

    void add(const read::Process& process) {
        end_ = std::max(end_, process.started + process.duration);
        jobs_.insert(process.job);
        if (process.rank != format::kNoRank) ranks_.insert(process.rank);
        pids_.emplace(process.host, process.pid);
    }

private:
    Nanoseconds end_ = 0;
    std::set<std::string_view> jobs_;
    std::set<std::int32_t> ranks_;
    std::set<std::pair<std::string_view, std::int32_t>> pids_;
};

}  // namespace

Timeline::Timeline(const std::vector<read::Process>& processes) : processes_(processes) {
    Run run;
    for (const read::Process& process : processes) {
        const bool starts_run = run_of_.empty() || !run.takes(process);
        if (starts_run) run = {};
        run.add(process);
        run_of_.push_back(starts_run ? runs() : runs() - 1);
    }
}

double Timeline::joint_peak(const std::vector<ProcessPeak>& peaks) const {
    // For each run and rank, by how much the level changes and when.
    std::vector<std::tuple<std::size_t, std::int32_t, Nanoseconds, double>> changes;
    for (const auto& [index, bytes] : peaks) {
        const read::Process& process = processes_[index];
        changes.emplace_back(run_of_[index], process.rank, process.started, bytes);
        changes.emplace_back(run_of_[index], process.rank, process.started + process.duration + 1, -bytes);
    }
    std::ranges::sort(changes);

    std::pair<std::size_t, std::int32_t> current;
    double level = 0;
    double earlier_ranks = 0;
    double of_run = 0;
    double highest = 0;
    for (const auto& [run, rank, time, change] : changes) {
        if (run != current.first) of_run = 0;
        if (std::pair(run, rank) != current) earlier_ranks = of_run;
        current = {run, rank};
        level += change;
        of_run = std::max(of_run, earlier_ranks + level);
        highest = std::max(highest, of_run);
    }
    return highest;
}

}  // namespace memplace::analysis
