#include "profiler/analysis/footprint.h"

#include <algorithm>
#include <map>
#include <span>

#include "profiler/analysis/replay.h"

namespace memplace::analysis {
namespace {

constexpr std::size_t kTimeSteps = 240;
constexpr std::size_t kCurves = 48;

void keep_highest(std::vector<MemoryOverTime::Curve>& curves) {
    std::ranges::stable_sort(curves, std::greater(), [](const auto& curve) { return std::ranges::max(curve.bytes); });
    curves.resize(std::min(curves.size(), kCurves));
}

}  // namespace

Sizes sizes_of(const read::Trace& trace, const std::vector<double>& short_bytes,
               const std::vector<bool>& is_short_site) {
    Sizes sizes;
    for (std::uint32_t bin = 0; bin < format::kSizeBins; ++bin) sizes.bins.push_back({format::smallest_in(bin)});
    std::vector<double> peaks(trace.series.size());
    for (const format::ActivityRecord& stretch : trace.activity) {
        peaks[stretch.series] = std::max(peaks[stretch.series], double{stretch.peak_bytes});
    }

    // The long-lived blocks of a series are taken to lie at the bottom of its level.
    std::vector<double> long_level(trace.series.size());
    for (std::size_t index = 0; index < trace.series.size(); ++index) {
        const format::SeriesRecord& series = trace.series[index];
        const double long_bytes = series.bytes - short_bytes[index];
        sizes.bins[series.bin].short_lived.accumulated += short_bytes[index];
        sizes.bins[series.bin].long_lived.accumulated += long_bytes;
        sizes.short_lived.accumulated += short_bytes[index];
        sizes.long_lived.accumulated += long_bytes;
        const bool has_only_stragglers =
            is_short_site[series.site] && long_bytes >= peaks[index] && short_bytes[index] >= 3 * long_bytes;
        long_level[index] = has_only_stragglers ? 0 : long_bytes;
        sizes.short_lived_blocks += series.bytes > 0 ? series.allocations * short_bytes[index] / series.bytes : 0;
        sizes.blocks += series.allocations;
    }
    sizes.short_lived_blocks /= std::max(sizes.blocks, 1.0);

    std::array<std::array<double, 2>, format::kSizeBins + 1> levels{};  // short and long; last, of all bins
    replay(trace, [&](std::size_t series, double before, double after, Nanoseconds) {
        const double of_long = std::min(after, long_level[series]) - std::min(before, long_level[series]);
        const auto move = [&](std::array<double, 2>& level, auto& row) {
            row.short_lived.peak = std::max(row.short_lived.peak, level[0] += after - before - of_long);
            row.long_lived.peak = std::max(row.long_lived.peak, level[1] += of_long);
        };
        move(levels[trace.series[series].bin], sizes.bins[trace.series[series].bin]);
        move(levels.back(), sizes);
    });
    return sizes;
}

MemoryOverTime memory_of(const read::Process& process, const std::vector<read::Stack>& stacks) {
    MemoryOverTime memory{.step = process.duration / kTimeSteps + 1, .total = std::vector<double>(kTimeSteps)};
    std::vector<const read::Usage*> highest;
    highest.reserve(process.usages.size());
    for (const read::Usage& usage : process.usages) highest.push_back(&usage);
    const auto shown = std::min<std::ptrdiff_t>(std::ssize(highest), kCurves * 3 / 2);
    std::ranges::partial_sort(highest, highest.begin() + shown, std::greater(), &read::Usage::peak_bytes);
    std::map<SiteId, std::size_t> curve_of;
    for (const read::Usage* usage : std::span(highest.begin(), highest.begin() + shown)) {
        if (curve_of.try_emplace(stacks[usage->stack].id, curve_of.size()).second)
            memory.sites.push_back({stacks[usage->stack].id, memory.total});
    }

    std::vector<std::size_t> curve_of_usage(process.usages.size(), curve_of.size());
    for (std::size_t usage = 0; usage < process.usages.size(); ++usage) {
        const auto curve = curve_of.find(stacks[process.usages[usage].stack].id);
        if (curve != curve_of.end()) curve_of_usage[usage] = curve->second;
    }

    double total = 0;
    std::vector<double> levels(memory.sites.size());
    std::vector<double> fullest = levels;  // within this step
    std::size_t step = 0;
    const auto close_step = [&] {
        for (std::size_t curve = 0; curve < levels.size(); ++curve) memory.sites[curve].bytes[step] = fullest[curve];
    };
    const auto note = [&] {
        memory.total[step] = total;
        fullest = levels;
    };
    const auto advance = [&](Nanoseconds time) {
        while (step < kTimeSteps - 1 && time >= (step + 1) * memory.step) {
            close_step();
            ++step;
            note();
        }
    };
    replay(process.trace, [&](std::size_t series, double before, double after, Nanoseconds time) {
        advance(time);
        total += after - before;
        const std::size_t curve = curve_of_usage[process.trace.series[series].site];
        if (curve < levels.size()) levels[curve] += after - before;
        if (total > memory.total[step]) note();
    });
    advance(kForever);
    close_step();
    return memory;
}

MemoryOverTime join_memory(const std::vector<StartedMemory>& all) {
    if (all.empty()) return {};
    const Nanoseconds begin = std::ranges::min(all, {}, &StartedMemory::started).started;
    Nanoseconds length = 0;
    for (const auto& [started, memory] : all) length = std::max(length, started - begin + memory->step * kTimeSteps);
    MemoryOverTime joined{.step = (length + kTimeSteps - 1) / kTimeSteps, .total = std::vector<double>(kTimeSteps)};

    std::map<SiteId, std::vector<double>> curves;
    for (const auto& [started, memory] : all) {
        // For each step of the job, the fullest of the process's steps that it overlaps.
        std::map<std::size_t, std::size_t> fullest;
        for (std::size_t own = 0; own < kTimeSteps; ++own) {
            const std::size_t step = (started - begin + own * memory->step) / joined.step;
            std::size_t& chosen = fullest.try_emplace(step, own).first->second;
            if (memory->total[own] > memory->total[chosen]) chosen = own;
        }
        for (const auto& [step, own] : fullest) joined.total[step] += memory->total[own];
        for (const MemoryOverTime::Curve& curve : memory->sites) {
            std::vector<double>& sum = curves.try_emplace(curve.site, kTimeSteps).first->second;
            for (const auto& [step, own] : fullest) sum[step] += curve.bytes[own];
        }
    }
    for (auto& [site, bytes] : curves) joined.sites.push_back({site, std::move(bytes)});
    keep_highest(joined.sites);
    return joined;
}

}  // namespace memplace::analysis
