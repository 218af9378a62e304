#include "profiler/analysis/digest.h"

#include <algorithm>
#include <numeric>

#include "profiler/analysis/footprint.h"
#include "profiler/analysis/iterations.h"
#include "profiler/analysis/lifetime.h"
#include "profiler/analysis/sources.h"

namespace memplace::analysis {
namespace {

double in_seconds(Nanoseconds time) {
    return static_cast<double>(time) / kSecond;
}

bool is_given(FoundBy way) {
    return way == FoundBy::kFunction || way == FoundBy::kMarks;
}

/// For each series. The bin that holds the limit counts in proportion.
std::vector<double> short_bytes_of(const read::Process& process, const Iterations& iterations) {
    const read::Trace& trace = process.trace;
    std::vector<double> bytes(trace.series.size());
    if (is_given(iterations.found_by)) {
        std::ranges::transform(trace.series, bytes.begin(), &format::SeriesRecord::bytes_within_iteration);
    } else {
        const auto limit =
            static_cast<double>(iterations.count > 0 ? longest_short_life(iterations) : process.duration / 10);
        for (const format::LifetimesRecord& record : trace.lifetimes) {
            for (std::uint32_t i = 0; i < record.bytes.size(); ++i) {
                const auto from = static_cast<double>(format::shortest_in(record.first_bin + i));
                const auto to = static_cast<double>(format::shortest_in(record.first_bin + i + 1));
                bytes[record.series] += record.bytes[i] * std::clamp((limit - from) / (to - from), 0.0, 1.0);
            }
        }
    }
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = std::min(bytes[i], trace.series[i].bytes);
    return bytes;
}

/// When the main loop begins. Where none is known, when the heap first comes near the size that it has later on.
Nanoseconds start_up_of(const Digest& digest, Nanoseconds duration) {
    if (const Iterations& loop = digest.iterations; !loop.rows.empty())
        return is_given(loop.found_by) ? loop.rows[0].start : std::min(loop.rows[0].start, duration / 4 * 3);
    const std::vector<double>& heap = digest.memory.total;
    std::vector<double> later(heap.begin() + std::ssize(heap) / 2, heap.end());
    std::ranges::sort(later);
    const auto grown =
        std::ranges::find_if(heap, [&](double bytes) { return bytes >= 0.95 * later[later.size() / 2]; });
    return digest.memory.step * static_cast<std::size_t>(grown - heap.begin());
}

double share_after(Nanoseconds time, const format::Timeline& timeline) {
    double all = 0;
    double after = 0;
    double step_end = -static_cast<double>(time) / static_cast<double>(timeline.step());
    for (const double amount : timeline.amounts) {
        all += amount;
        after += amount * std::clamp(++step_end, 0.0, 1.0);
    }
    return all > 0 ? after / all : 1;
}

template <std::size_t kSize>
void add_each(std::array<double, kSize>& sums, const std::array<double, kSize>& amounts) {
    std::ranges::transform(sums, amounts, sums.begin(), std::plus());
}

void add_pages(format::PagesRecord& sum, const format::PagesRecord& other) {
    sum.rewrites = std::max(sum.rewrites, other.rewrites);
    sum.bytes += other.bytes;
    sum.touched_bytes += other.touched_bytes;
    add_each(sum.touched_alone, other.touched_alone);
    sum.touched_together += other.touched_together;
    sum.last_rewrite = std::max(sum.last_rewrite, other.last_rewrite);
    sum.longest_pause = std::max(sum.longest_pause, other.longest_pause);
}

class Condenser {
public:
    Condenser(const read::Process& process, const std::vector<read::Stack>& stacks)
        : process_(process), trace_(process.trace), stacks_(stacks) {}

    Digest run() && {
        digest_.iterations = iterations_of(process_, stacks_);
        short_bytes_ = short_bytes_of(process_, digest_.iterations);
        digest_.memory = memory_of(process_, stacks_);
        digest_.short_bytes.resize(process_.usages.size());
        for (std::size_t index = 0; index < trace_.series.size(); ++index) {
            const format::SeriesRecord& series = trace_.series[index];
            digest_.short_bytes[series.site] += static_cast<float>(short_bytes_[index]);
            if (series.fingerprinted_bytes == 0) continue;
            Digest::Contents& contents = digest_.contents[id_of(series.site)];
            contents.fingerprint += series.fingerprint;
            contents.bytes += series.fingerprinted_bytes;
        }
        digest_.sizes = sizes_of(trace_, short_bytes_, short_lived_usages());
        digest_.levels = levels_of(process_, stacks_);
        digest_.at_peak = bytes_at_peak(process_, digest_.levels);
        mark_active_parts();
        trace_.phases.empty() ? time_recurring_stages() : time_named_stages();
        const Nanoseconds start_up = start_up_of(digest_, process_.duration);
        find_later_peaks(start_up);
        gather_accesses(start_up);
        for (const format::PagesRecord& pages : trace_.pages) add_pages(digest_.pages[id_of(pages.site)], pages);
        return std::move(digest_);
    }

private:
    SiteId id_of(std::size_t site) const { return stacks_[process_.usages[site].stack].id; }

    std::vector<bool> short_lived_usages() const {
        std::vector<bool> is_short(process_.usages.size());
        for (std::size_t usage = 0; usage < is_short.size(); ++usage) {
            Mortality mortality;
            mortality.add(process_.usages[usage], double{digest_.short_bytes[usage]});
            is_short[usage] = mortality.is_short();
        }
        return is_short;
    }

    void mark_active_parts() {
        digest_.active_parts.resize(process_.usages.size());
        const double part_seconds = std::max(in_seconds(process_.duration) / kRunParts, 1e-9);
        for (const format::ActivityRecord& stretch : trace_.activity) {
            if (stretch.allocations == 0) continue;
            for (const Nanoseconds birth : {stretch.begin, stretch.last_birth}) {
                const auto part = static_cast<unsigned>(std::min(in_seconds(birth) / part_seconds, kRunParts - 1.0));
                digest_.active_parts[trace_.series[stretch.series].site] |= 1U << part;
            }
        }
    }

    void time_named_stages() {
        const bool is_marked = (trace_.run.flags & format::RunRecord::kMarkedPhases) != 0;
        digest_.phases_by = is_marked ? FoundBy::kMarks : FoundBy::kFunction;
        double named = 0;
        const bool is_in_iterations = trace_.run.iterations > 1;
        for (format::Stage number = 1; number < trace_.phases.size(); ++number) {
            const format::PhaseRecord& phase = trace_.phases[number];
            const double seconds = in_seconds(is_in_iterations ? phase.time_in_iterations : phase.time);
            digest_.stages[stages_[number] = {.name = phase.name.data()}].seconds += seconds;
            named += seconds;
        }
        digest_.stages[{}].seconds = is_in_iterations ? in_seconds(trace_.phases[0].time_in_iterations)
                                                      : std::max(in_seconds(process_.duration) - named, 0.0);
    }

    /// Only the series that act in most iterations, and that hold the main thread for a while, make stages.
    void time_recurring_stages() {
        const Iterations& iterations = digest_.iterations;
        if (iterations.rows.empty()) return;
        const IterationRow& last = iterations.rows.back();
        const Nanoseconds begin = iterations.rows.front().start;
        const double loop = in_seconds(last.start + last.duration - begin) * static_cast<double>(iterations.count) /
                            static_cast<double>(last.first + last.count - 1);
        std::vector<double> births_in_loop(trace_.series.size());
        for (const format::ActivityRecord& stretch : trace_.activity) {
            if (stretch.last_birth >= begin) births_in_loop[stretch.series] += stretch.allocations;
        }
        double timed = 0;
        for (std::uint32_t index = 0; index < trace_.series.size(); ++index) {
            const format::SeriesRecord& series = trace_.series[index];
            if (births_in_loop[index] < std::max(static_cast<double>(iterations.count), series.allocations) / 2)
                continue;
            for (const bool is_death : {false, true}) {
                const double seconds = in_seconds(series.time_after[is_death ? 1 : 0]);
                if (seconds < loop / 2000) continue;
                // While a temporary lives, the code that made it is still at work.
                const Stage stage{.site = id_of(series.site),
                                  .is_after = is_death || short_bytes_[index] < series.bytes / 2};
                digest_.stages[stages_[format::stage_after(index, is_death)] = stage].seconds += seconds;
                timed += seconds;
            }
        }
        if (digest_.stages.empty()) return;
        digest_.phases_by = FoundBy::kAllocations;
        digest_.stages[{}].seconds = std::max(loop - timed, 0.0);
    }

    void find_later_peaks(Nanoseconds start_up) {
        std::vector<float> peaks(trace_.series.size());
        for (const format::ActivityRecord& stretch : trace_.activity) {
            float& peak = peaks[stretch.series];
            peak = stretch.begin < start_up ? stretch.live_bytes : std::max(peak, stretch.peak_bytes);
        }
        for (std::size_t series = 0; series < peaks.size(); ++series) {
            if (peaks[series] > 0) digest_.later_peaks[id_of(trace_.series[series].site)] += double{peaks[series]};
        }
    }

    void gather_accesses(Nanoseconds start_up) {
        digest_.has_access = (trace_.run.flags & format::RunRecord::kAccessSampled) != 0;
        digest_.has_traffic = (trace_.run.flags & format::RunRecord::kTrafficCounted) != 0;
        digest_.access_samples = trace_.run.access_samples;
        for (format::AccessRecord record : trace_.accesses) {
            for (double& stall : record.stalls) stall *= share_after(start_up, record.stalls_in_time);
            if (record.site == format::kNone) add_samples(digest_.of_process, record);
            const auto known = stages_.find(record.stage);
            const Stage stage = known == stages_.end() ? Stage{} : known->second;
            if (known != stages_.end()) digest_.stages[stage].traffic += record.traffic;
            if (record.site < process_.usages.size()) add_samples(digest_.accesses[id_of(record.site)][stage], record);
        }
    }

    const read::Process& process_;
    const read::Trace& trace_;
    const std::vector<read::Stack>& stacks_;
    std::vector<double> short_bytes_;
    std::map<format::Stage, Stage> stages_;
    Digest digest_;
};

}  // namespace

void condense(read::Process& process, const std::vector<read::Stack>& stacks) {
    if (process.digest.has_value()) return;
    weigh_sources(process, stacks);
    process.digest = Condenser(process, stacks).run();
    process.trace = {};
}

const Digest& digest_of(const read::Process& process) {
    return std::any_cast<const Digest&>(process.digest);
}

read::Profile load(const std::string& directory_or_file) {
    constexpr int kFewProcesses = 8;
    int kept = 0;
    double highest_kept = 0;
    return read::load(directory_or_file, [&](read::Process& process, const std::vector<read::Stack>& stacks) {
        condense(process, stacks);
        if (kept < kFewProcesses || process.peak_bytes > 2 * highest_kept) {
            ++kept;
            highest_kept = std::max(highest_kept, process.peak_bytes);
        } else {
            std::any_cast<Digest&>(process.digest).levels = Levels();
        }
    });
}

void add_samples(format::AccessRecord& sum, const format::AccessRecord& other) {
    using Record = format::AccessRecord;
    for (const auto count :
         {&Record::reads, &Record::writes, &Record::fill_writes, &Record::located, &Record::remote, &Record::revisits,
          &Record::revisits_by_others, &Record::strides, &Record::far_strides, &Record::falsely_shared, &Record::lines,
          &Record::cached_lines, &Record::unsteerable_reads}) {
        sum.*count += other.*count;
    }
    for (std::size_t size = 0; size < sum.revisits_by_size.size(); ++size)
        add_each(sum.revisits_by_size[size], other.revisits_by_size[size]);
    add_each(sum.in_own_slice, other.in_own_slice);
    add_each(sum.stalls, other.stalls);
    for (const auto members :
         {&Record::threads, &Record::writers, &Record::fillers, &Record::nodes, &Record::writing_nodes})
        sum.*members |= other.*members;
    sum.last_read = std::max(sum.last_read, other.last_read);
    sum.last_write = std::max(sum.last_write, other.last_write);
}

}  // namespace memplace::analysis
