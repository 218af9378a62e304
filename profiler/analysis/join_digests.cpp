#include "profiler/analysis/join_digests.h"

#include <algorithm>
#include <set>

#include "profiler/analysis/digest.h"
#include "profiler/analysis/footprint.h"
#include "profiler/analysis/iterations.h"
#include "profiler/analysis/join_accesses.h"
#include "profiler/analysis/timeline.h"

namespace memplace::analysis {
namespace {

constexpr const char* kOtherPhase = "other";
/// A stage that was found from allocations needs this share of the time to be shown.
constexpr double kSmallestFoundPhase = 0.02;

using SitesById = std::map<SiteId, Site*>;

/// The processes that do the program's work, and not the scripts around it: the highest peak first.
std::vector<const Digest*> workers_of(const Model& model) {
    std::vector<const read::Process*> processes;
    processes.reserve(model.processes.size());
    for (const read::Process& process : model.processes) processes.push_back(&process);
    std::ranges::stable_sort(processes, std::greater(), [](const read::Process* process) {
        const FoundBy way = digest_of(*process).iterations.found_by;
        return std::pair(way == FoundBy::kFunction || way == FoundBy::kMarks, process->peak_bytes);
    });
    std::vector<const Digest*> workers;
    for (const read::Process* process : processes) {
        if (process->program == processes.front()->program) workers.push_back(&digest_of(*process));
    }
    return workers;
}

Iterations join_iterations(const std::vector<const Digest*>& workers) {
    // Where ranks disagree, the count that most have.
    std::map<std::uint64_t, std::size_t> votes;
    for (const Digest* worker : workers) votes[worker->iterations.count] += worker->iterations.count > 0 ? 1 : 0;
    const Digest* chosen =
        std::ranges::max(workers, {}, [&](const Digest* one) { return votes[one->iterations.count]; });
    Iterations joined = chosen->iterations;
    for (const Digest* worker : workers) {
        if (worker != chosen) add_iterations(joined, worker->iterations);
    }
    return joined;
}

Sizes join_sizes(const Model& model) {
    const Timeline timeline(model.processes);
    const auto join = [&](const auto& footprint_in) {
        Footprint sum;
        std::vector<ProcessPeak> peaks;
        for (const read::Process& process : model.processes) {
            const Footprint footprint = footprint_in(digest_of(process).sizes);
            sum.accumulated += footprint.accumulated;
            peaks.push_back({peaks.size(), footprint.peak});
        }
        sum.peak =
            std::min({timeline.joint_peak(peaks), sum.accumulated, model.totals.peak_bytes});  // it is an estimate
        return sum;
    };
    Sizes sizes{.short_lived = join([](const Sizes& one) { return one.short_lived; }),
                .long_lived = join([](const Sizes& one) { return one.long_lived; })};
    for (std::uint32_t bin = 0; bin < format::kSizeBins; ++bin) {
        sizes.bins.push_back({format::smallest_in(bin),
                              join([&](const Sizes& one) { return one.bins[bin].short_lived; }),
                              join([&](const Sizes& one) { return one.bins[bin].long_lived; })});
    }
    for (const read::Process& process : model.processes) {
        const Sizes& own = digest_of(process).sizes;
        sizes.short_lived_blocks += own.short_lived_blocks * own.blocks / std::max(model.totals.allocations, 1.0);
    }
    sizes.blocks = model.totals.allocations;
    return sizes;
}

/// A replay is only as fine as its stretches, and runs that overlap in time have separate peaks.
void keep_within(MemoryOverTime& memory, double peak) {
    for (std::size_t step = 0; step < memory.total.size(); ++step) {
        if (memory.total[step] <= peak) continue;
        for (MemoryOverTime::Curve& curve : memory.sites) curve.bytes[step] *= peak / memory.total[step];
        memory.total[step] = peak;
    }
}

std::string name_of(const Stage& stage, const Model& model, const SitesById& sites) {
    if (!stage.name.empty()) return stage.name;
    const auto site = sites.find(stage.site);
    return site == sites.end() ? kOtherPhase : (stage.is_after ? "after " : "") + model.label(*site->second);
}

Phases join_phases(const Model& model, const std::vector<const Digest*>& workers, const SitesById& sites) {
    Phases phases{std::ranges::max(workers, {}, &Digest::phases_by)->phases_by};
    if (phases.found_by == FoundBy::kNothing) return phases;
    std::map<std::string, Digest::Time> times;
    double total = 0;
    double count = 0;
    bool has_traffic = true;
    for (const Digest* worker : workers) {
        if (worker->phases_by != phases.found_by) continue;
        ++count;
        has_traffic &= worker->has_traffic;
        for (const auto& [stage, time] : worker->stages) {
            Digest::Time& sum = times[name_of(stage, model, sites)];
            sum = {sum.seconds + time.seconds, sum.traffic + time.traffic};
            total += time.seconds;
        }
    }
    double shown = 0;
    for (const auto& [name, time] : times) {
        const double share = total > 0 ? time.seconds / total : 0;
        if (name == kOtherPhase || (phases.found_by == FoundBy::kAllocations && share < kSmallestFoundPhase)) continue;
        Phase& phase = phases.list.emplace_back(Phase{name, time.seconds / count, share});
        if (has_traffic && phase.seconds > 0) phase.traffic = time.traffic / phase.seconds;
        shown += time.seconds;
    }
    std::ranges::stable_sort(phases.list, std::greater(), &Phase::seconds);
    const double rest = std::max(total - shown, 0.0);
    phases.list.push_back({kOtherPhase, rest / count, total > 0 ? rest / total : 0});
    return phases;
}

void find_equal_contents(const Model& model, const SitesById& sites) {
    using Version = std::tuple<SiteId, std::uint64_t, Bytes>;
    std::map<Version, std::set<std::int32_t>> holders;
    for (const read::Process& process : model.processes) {
        for (const auto& [id, contents] : digest_of(process).contents) {
            holders[{id, contents.fingerprint, contents.bytes}].insert(process.rank);
        }
    }
    for (const auto& [version, ranks] : holders) {
        const auto site = sites.find(std::get<SiteId>(version));
        if (site == sites.end() || ranks.size() < 2 || ranks.size() != site->second->ranks.size()) continue;
        // The blocks that were compared need not all be live at once.
        site->second->equal_bytes =
            std::min(static_cast<double>(std::get<2>(version)), double{std::ranges::min(site->second->peak_by_rank)});
    }
}

void join_later_peaks(const Model& model, const SitesById& sites) {
    for (const read::Process& process : model.processes) {
        for (const auto& [id, bytes] : digest_of(process).later_peaks) {
            const auto found = sites.find(id);
            if (found == sites.end()) continue;
            Site& site = *found->second;
            site.later_peak_bytes = std::min(site.later_peak_bytes + bytes, site.totals.peak_bytes);
        }
    }
}

}  // namespace

void join_digests(Model& model) {
    if (model.processes.empty()) return;
    SitesById sites;
    for (Site& site : model.sites) sites[site.id] = &site;
    const std::vector<const Digest*> workers = workers_of(model);
    model.iterations = join_iterations(workers);
    model.phases = join_phases(model, workers, sites);
    model.sizes = join_sizes(model);
    std::vector<StartedMemory> memories;
    memories.reserve(model.processes.size());
    for (const read::Process& process : model.processes)
        memories.push_back({process.started, &digest_of(process).memory});
    model.memory = join_memory(memories);
    keep_within(model.memory, model.totals.peak_bytes);
    std::erase_if(model.memory.sites, [&](const MemoryOverTime::Curve& curve) { return !sites.contains(curve.site); });
    find_equal_contents(model, sites);
    join_later_peaks(model, sites);

    join_accesses(model, [&](const Stage& stage) {
        const std::vector<Phase>& list = model.phases.list;
        const auto found = std::ranges::find(list, name_of(stage, model, sites), &Phase::name);
        return std::min(static_cast<std::size_t>(found - list.begin()), list.size() - 1);
    });
}

}  // namespace memplace::analysis
