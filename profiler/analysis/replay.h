// Plays back how the live bytes of a process rose and fell.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "profiler/read/trace.h"

namespace memplace::analysis {

/// Calls `change(series, before, after, time)` for each rise and fall that the trace shows, in the order of time. A
/// stretch goes to its peak and on to its final level at once, so levels are never added that did not coincide.
void replay(const read::Trace& trace, const auto& change) {
    std::vector<const format::ActivityRecord*> stretches;
    stretches.reserve(trace.activity.size());
    for (const format::ActivityRecord& stretch : trace.activity) stretches.push_back(&stretch);
    if (!std::ranges::is_sorted(stretches, {}, &format::ActivityRecord::begin))  // only threads mix them up
        std::ranges::stable_sort(stretches, {}, &format::ActivityRecord::begin);
    std::vector<double> levels(trace.series.size());
    for (const format::ActivityRecord* stretch : stretches) {
        for (const double level : {stretch->peak_bytes, stretch->live_bytes}) {
            const double before = std::exchange(levels[stretch->series], level);
            if (before != level) change(stretch->series, before, level, stretch->begin);
        }
    }
}

}  // namespace memplace::analysis
