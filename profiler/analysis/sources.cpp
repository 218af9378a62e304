#include "profiler/analysis/sources.h"

#include <algorithm>

#include "policy/match/glob.h"
#include "profiler/analysis/replay.h"

namespace memplace::analysis {
namespace {

using plan::Source;

void scale_by_touch(read::Process& process) {
    read::Trace& trace = process.trace;
    const auto share_of = [&](std::uint32_t series) { return process.usages[trace.series[series].site].touched_share; };
    for (read::Usage& usage : process.usages) {
        usage.untouched_bytes = (1 - usage.touched_share) * usage.peak_bytes;
        for (double* bytes : {&usage.bytes, &usage.live_bytes, &usage.peak_bytes}) *bytes *= usage.touched_share;
    }
    for (format::SeriesRecord& series : trace.series) {
        series.bytes *= process.usages[series.site].touched_share;
        series.bytes_within_iteration *= process.usages[series.site].touched_share;
    }
    for (format::LifetimesRecord& lifetimes : trace.lifetimes) {
        for (double& bytes : lifetimes.bytes) bytes *= share_of(lifetimes.series);
    }
    for (format::ActivityRecord& stretch : trace.activity) {
        stretch.live_bytes *= static_cast<float>(share_of(stretch.series));
        stretch.peak_bytes *= static_cast<float>(share_of(stretch.series));
    }
}

/// No more of the heap can have been resident at once.
double touched_of_heap(const Model& model) {
    double touched = 0;
    for (const Site& site : model.sites) touched += site.source == Source::kHeap ? site.touched_bytes : 0;
    return touched;
}

double total_of(const format::ResidentRecord& record) {
    return static_cast<double>(record.anonymous) + static_cast<double>(record.of_files) +
           static_cast<double>(record.in_shared_memory);
}

}  // namespace

void weigh_sources(read::Process& process, const std::vector<read::Stack>& stacks) {
    const auto is_heap = [&](std::size_t usage) { return stacks[process.usages[usage].stack].source == Source::kHeap; };
    read::Trace& trace = process.trace;
    if (std::ranges::all_of(trace.series, is_heap, &format::SeriesRecord::site)) return;
    scale_by_touch(process);
    for (format::PagesRecord& pages : trace.pages) {
        if (!is_heap(pages.site)) pages.bytes = pages.touched_bytes;  // what counts now is all touched
    }

    // They mostly last, so their own peak is taken to coincide with the heap's.
    double level = 0;
    double peak = 0;
    std::size_t changes = 0;
    std::size_t changes_to_peak = 0;
    replay(trace, [&](std::size_t series, double before, double after, Nanoseconds /*time*/) {
        ++changes;
        if (!is_heap(trace.series[series].site)) level += after - before;
        if (level <= peak) return;
        peak = level;
        changes_to_peak = changes;
    });
    std::vector<double> at_peak(process.usages.size());
    replay(trace, [&](std::size_t series, double before, double after, Nanoseconds /*time*/) {
        if (changes_to_peak == 0) return;
        --changes_to_peak;
        at_peak[trace.series[series].site] += after - before;
    });

    const double heap_peak = std::exchange(process.peak_bytes, process.peak_bytes + peak);
    process.beyond_heap_bytes = peak;
    std::erase_if(trace.at_peak, [&](const format::AtPeakRecord& record) { return !is_heap(record.site); });
    for (format::AtPeakRecord& record : trace.at_peak)
        record.heap_peak = record.heap_peak == heap_peak ? process.peak_bytes : -1;
    for (std::uint32_t usage = 0; usage < at_peak.size(); ++usage) {
        if (!is_heap(usage))
            trace.at_peak.push_back(
                {.site = usage, .heap_peak = process.peak_bytes, .live_bytes = std::max(at_peak[usage], 0.0)});
    }
}

void name_objects(Model& model) {
    for (Site& site : model.sites) {
        if (site.name.empty()) continue;
        const std::string label(site.source == Source::kFile ? match::base_name(site.name) : site.name);
        for (Path& path : site.paths) path.insert(path.begin(), model.frames.size());
        model.frames.push_back({.call = {.location = {.function = label}}});
        site.origin = 0;
        ++site.identity_depth;
    }
}

double Resident::total() const {
    double sum = 0;
    for (const ResidentPart& part : parts) sum += part.bytes;
    return sum;
}

double Resident::named() const {
    double sum = 0;
    for (const ResidentPart& part : parts) sum += part.is_named ? part.bytes : 0;
    return sum;
}

std::optional<Resident> resident_of(const Model& model) {
    const auto fullest =
        std::ranges::max_element(model.processes, {}, [](const read::Process& one) { return total_of(one.resident); });
    if (fullest == model.processes.end() || total_of(fullest->resident) == 0) return std::nullopt;
    const format::ResidentRecord& record = fullest->resident;

    // Each part is taken out of what the kernel has counted, the best known first, so that they add up to that.
    double anonymous = static_cast<double>(record.anonymous);
    double shared_memory = static_cast<double>(record.in_shared_memory);
    double files = static_cast<double>(record.of_files);
    const auto take = [](double& from, double wanted) {
        const double taken = std::min(from, wanted);
        from -= taken;
        return taken;
    };
    const auto of = [&](Source source) {
        return static_cast<double>(record.by_source[static_cast<std::size_t>(source)]);
    };
    const auto take_mapped = [&](double wanted) {  // a file may lie in tmpfs
        const double taken = take(shared_memory, std::max(wanted - files, 0.0));
        return taken + take(files, wanted - taken);
    };
    take(anonymous, static_cast<double>(record.own_anonymous));
    take_mapped(static_cast<double>(record.own_files));

    const double shared = take(shared_memory, of(Source::kShared));
    double cached = std::max(static_cast<double>(record.objects_of_files) - shared, 0.0);
    const auto take_object = [&](Source source) {
        const double mapped = take_mapped(take(cached, of(source)));
        return mapped + take(anonymous, of(source) - mapped);
    };
    const double file = take_object(Source::kFile);
    const double statics = take_object(Source::kStatic);
    const double mappings = take(anonymous, of(Source::kMmap));
    const double stacks = take(anonymous, static_cast<double>(record.stacks));
    const double heap = take(anonymous, std::min(of(Source::kHeap), touched_of_heap(model)));
    const double waste = take(anonymous, static_cast<double>(record.malloc_arenas));
    return Resident{
        &*fullest,
        {{"heap", "heap blocks", heap, true},
         {"static", "static data", statics, true},
         {"mmap", "private mappings", mappings, true},
         {"shared", "shared memory", shared, true},
         {"file", "mapped files", file, true},
         {"stacks", "stacks", stacks},
         {"code", "code and constants", files},
         {"allocator_waste", "the allocator's waste", waste},
         {"other", "small objects, MPI's segments, and mappings that pass libc by", anonymous + shared_memory}}};
}

}  // namespace memplace::analysis
