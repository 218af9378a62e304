// Which processes of a profile ran together, and so whose peaks add up.
#pragma once

#include <cstddef>
#include <vector>

#include "profiler/read/profile.h"

namespace memplace::analysis {

/// The peak of something in one process.
struct ProcessPeak {
    std::size_t process = 0;  ///< counts in Profile::processes
    double bytes = 0;
};

class Timeline {
public:
    /// `processes` are in the order of their start, and must outlive this object.
    explicit Timeline(const std::vector<read::Process>& processes);

    /// How many separate runs wrote into the profile, in turn or at the same time.
    std::size_t runs() const { return runs_; }
    /// Runs count from 0, in the order of their start.
    std::size_t run_of(std::size_t process) const { return run_of_[process]; }

    /// The sum over the ranks of a run and over processes that overlap in time; the largest, over those that do not.
    /// It is an upper bound, since two processes need not peak at the same moment.
    double joint_peak(const std::vector<ProcessPeak>& peaks) const;

    /// For each process, whether its peak is a part of the joint peak of all heaps.
    std::vector<bool> parts_of_heap_peak() const;

private:
    struct RankPeak {
        std::size_t run = 0;
        std::int32_t rank = format::kNoRank;
        Nanoseconds time{};
        double bytes = 0;
    };

    /// The peaks of the ranks in the run where they add up to most.
    std::vector<RankPeak> fullest_run(const std::vector<ProcessPeak>& peaks) const;

    const std::vector<read::Process>& processes_;
    std::vector<std::size_t> run_of_;
    std::size_t runs_ = 0;
};

}  // namespace memplace::analysis
