// Which sites of one process held their bytes at the same time. Plain data, and the functions that fill it.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/read/profile.h"

namespace memplace::analysis {

/// The rises and falls of a process's live bytes.
struct Levels {
    struct Holder {
        SiteId site{};
        double peak_bytes = 0;
    };
    struct Change {
        std::uint32_t holder = 0;
        double bytes = 0;  ///< negative for a fall
    };

    std::vector<Holder> holders;  ///< one for each usage
    std::vector<Change> changes;  ///< in the order of time
};

/// Empty if the process has no trace.
Levels levels_of(const read::Process& process, const std::vector<read::Stack>& stacks);

/// For each usage, what it had live when the process's heap peaked. Together they are at most that peak. Where the
/// process did not record this, it is taken from the fullest moment of `levels`.
std::vector<double> bytes_at_peak(const read::Process& process, const Levels& levels);

}  // namespace memplace::analysis
