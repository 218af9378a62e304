#include "profiler/analysis/timeline.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>

namespace memplace::analysis {
namespace {

/// Sorts processes into runs, in the order of their start.
class RunFinder {
public:
    std::size_t add(const read::Process& process) {
        const std::optional<std::size_t> parents = run_of_parent(process);
        const std::size_t index = parents ? *parents : run_of_stranger(process);
        if (index == runs_.size()) runs_.push_back({.first = &process});
        Run& run = runs_[index];
        run.end = std::max(run.end, process.started + process.duration);
        run.jobs.insert(process.job);
        if (process.rank != format::kNoRank) run.ranks.insert(process.rank);
        by_pid_[{process.host, process.pid}] = {index, process.end == read::Process::End::kExec};
        return index;
    }

private:
    struct Run {
        const read::Process* first = nullptr;
        Nanoseconds end{};
        std::set<std::string_view> jobs;
        std::set<std::int32_t> ranks;
    };
    struct Member {
        std::size_t run = 0;
        bool ends_in_exec = false;
    };

    /// The program before an exec counts as a parent. Ids are used again, as in each run of one container.
    std::optional<std::size_t> run_of_parent(const read::Process& process) const {
        const auto earlier = by_pid_.find({process.host, process.pid});
        if (earlier != by_pid_.end() && earlier->second.ends_in_exec) return earlier->second.run;
        const auto parent = by_pid_.find({process.host, process.parent_pid});
        return parent != by_pid_.end() ? std::optional(parent->second.run) : std::nullopt;
    }

    /// One batch script may start several runs under its job's name. An orphan's parent says nothing.
    static bool starts_again(const read::Process& process, const Run& run) {
        if (process.parent_pid <= 1) return false;
        if (run.first->rank != format::kNoRank) return run.ranks.contains(process.rank);
        return process.host == run.first->host && process.parent_pid == run.first->parent_pid;
    }

    /// The number of runs so far, if the process starts another.
    std::size_t run_of_stranger(const read::Process& process) const {
        std::size_t by_time = runs_.size();
        for (std::size_t index = runs_.size(); index-- > 0;) {
            const Run& run = runs_[index];
            const bool overlaps = process.started <= run.end;
            const bool is_new_rank =
                process.rank != format::kNoRank && !run.ranks.empty() && !run.ranks.contains(process.rank);
            // Ranks that start late, or on a host whose clock is off, need not overlap the others.
            if (run.jobs.contains(process.job) && (is_new_rank || (overlaps && !starts_again(process, run))))
                return index;
            // Without a batch system, each host has a name of its own for the job.
            if (overlaps && is_new_rank) by_time = index;
        }
        return by_time;
    }

    std::vector<Run> runs_;
    std::map<std::pair<std::string_view, std::int32_t>, Member> by_pid_;
};

}  // namespace

Timeline::Timeline(const std::vector<read::Process>& processes) : processes_(processes) {
    RunFinder finder;
    for (const read::Process& process : processes) {
        run_of_.push_back(finder.add(process));
        runs_ = std::max(runs_, run_of_.back() + 1);
    }
}

std::vector<Timeline::RankPeak> Timeline::fullest_run(const std::vector<ProcessPeak>& peaks) const {
    // For each run and rank, when the level changes and by how much. At one time, the rises come first.
    std::vector<std::tuple<std::size_t, std::int32_t, Nanoseconds, bool, double>> changes;
    changes.reserve(2 * peaks.size());
    for (const auto& [index, bytes] : peaks) {
        const read::Process& process = processes_[index];
        changes.emplace_back(run_of_[index], process.rank, process.started, false, bytes);
        changes.emplace_back(run_of_[index], process.rank, process.started + process.duration, true, bytes);
    }
    std::ranges::sort(changes);

    std::vector<RankPeak> ranks;
    double level = 0;
    for (const auto& [run, rank, time, falls, bytes] : changes) {
        if (ranks.empty() || ranks.back().run != run || ranks.back().rank != rank) {
            ranks.push_back({run, rank, time});
            level = 0;
        }
        level += falls ? -bytes : bytes;
        if (level > ranks.back().bytes) ranks.back() = {run, rank, time, level};
    }
    std::map<std::size_t, double> by_run;
    for (const RankPeak& rank : ranks) by_run[rank.run] += rank.bytes;
    const auto fullest = std::ranges::max_element(by_run, {}, [](const auto& run) { return run.second; });
    std::erase_if(ranks, [&](const RankPeak& rank) { return rank.run != fullest->first; });
    return ranks;
}

double Timeline::joint_peak(const std::vector<ProcessPeak>& peaks) const {
    double bytes = 0;
    for (const RankPeak& rank : fullest_run(peaks)) bytes += rank.bytes;
    return bytes;
}

std::vector<bool> Timeline::parts_of_heap_peak() const {
    std::vector<ProcessPeak> heaps;
    heaps.reserve(processes_.size());
    for (const read::Process& process : processes_) heaps.push_back({heaps.size(), process.peak_bytes});
    const std::vector<RankPeak> ranks = fullest_run(heaps);
    std::vector<bool> is_part;
    for (const read::Process& process : processes_) {
        const auto peak = std::ranges::lower_bound(ranks, process.rank, {}, &RankPeak::rank);
        is_part.push_back(peak != ranks.end() && peak->rank == process.rank && peak->run == run_of_[is_part.size()] &&
                          process.started <= peak->time && peak->time <= process.started + process.duration);
    }
    return is_part;
}

}  // namespace memplace::analysis
