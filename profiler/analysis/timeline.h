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

    /// How many separate runs wrote into the profile.
    std::size_t runs() const { return run_of_.empty() ? 0 : run_of_.back() + 1; }

    /// The sum over the ranks of a run and over processes that overlap in time; the largest, over those that do not.
    /// It is an upper bound, since two processes need not peak at the same moment.
    double joint_peak(const std::vector<ProcessPeak>& peaks) const;

private:
    const std::vector<read::Process>& processes_;
    std::vector<std::size_t> run_of_;
};

}  // namespace memplace::analysis
