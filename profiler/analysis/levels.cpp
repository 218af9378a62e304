#include "profiler/analysis/levels.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "profiler/analysis/replay.h"

namespace memplace::analysis {
namespace {

std::vector<double> as_recorded(const read::Process& process) {
    std::vector<double> bytes(process.usages.size());
    std::ranges::transform(process.usages, bytes.begin(), &read::Usage::live_bytes);
    for (const format::AtPeakRecord& record : process.trace.at_peak) {
        if (record.heap_peak == process.peak_bytes) bytes[record.site] = record.live_bytes;
    }
    return bytes;
}

std::vector<double> at_fullest_moment(const read::Process& process, const Levels& levels) {
    double total = 0;
    double most = 0;
    std::size_t changes_until_most = 0;
    for (std::size_t i = 0; i < levels.changes.size(); ++i) {
        total += levels.changes[i].bytes;
        if (total > most) changes_until_most = i + 1;
        most = std::max(most, total);
    }
    std::vector<double> bytes(process.usages.size());
    for (const Levels::Change& change : std::span(levels.changes).first(changes_until_most))
        bytes[change.holder] += change.bytes;
    return bytes;
}

}  // namespace

Levels levels_of(const read::Process& process, const std::vector<read::Stack>& stacks) {
    Levels levels;
    replay(process.trace, [&](std::size_t series, double before, double after, Nanoseconds) {
        levels.changes.push_back({process.trace.series[series].site, after - before});
    });
    if (levels.changes.empty()) return levels;
    levels.holders.reserve(process.usages.size());
    for (const read::Usage& usage : process.usages)
        levels.holders.push_back({stacks[usage.stack].id, usage.peak_bytes});
    return levels;
}

std::vector<double> bytes_at_peak(const read::Process& process, const Levels& levels) {
    std::vector<double> bytes =
        process.trace.at_peak.empty() ? at_fullest_moment(process, levels) : as_recorded(process);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = std::clamp(bytes[i], 0.0, process.usages[i].peak_bytes);
    // Threads count their sites and the heap a moment apart, and a replay is only as fine as its stretches.
    if (const double total = std::reduce(bytes.begin(), bytes.end()); total > process.peak_bytes) {
        for (double& part : bytes) part *= process.peak_bytes / total;
    }
    return bytes;
}

}  // namespace memplace::analysis
