#include "profiler/analysis/join_accesses.h"

#include <algorithm>
#include <numeric>

namespace memplace::analysis {
namespace {

using Samples = format::AccessRecord;

/// With fewer, a block that is read and written in turn might show only its reads.
constexpr double kFewestReadsToBeSure = 32;

/// Of several processes: their samples add up, and their threads do not.
struct JointSamples {
    void add(const Samples& of_process) {
        add_samples(sum, of_process);
        threads = std::max(threads, of_process.threads.size());
        writers = std::max(writers, of_process.writers.size());
        fillers = std::max(fillers, (Samples(of_process).fillers |= of_process.writers).size());
        first_fillers = std::max(first_fillers, of_process.fillers.size());
    }

    Samples sum;
    unsigned threads = 0;
    unsigned writers = 0;
    unsigned fillers = 0;  ///< if every write was part of the fill
    unsigned first_fillers = 0;
};

struct SiteSamples {
    JointSamples all;
    std::map<std::size_t, JointSamples> by_phase;
    bool is_written = false;
    bool is_rewritten = false;
    model::FirstTouch first_touch = model::FirstTouch::kUnknown;
};

NodeSet nodes_in(const format::Members& members) {
    NodeSet nodes;
    for (Node node = 0; node < format::Members::kSize; ++node) {
        if (members.contains(node)) nodes.insert(node);
    }
    return nodes;
}

/// Filling a table may take reads too, as to sort it. What tells is that the writes stop, while the reads go on.
bool keeps_being_written(const Samples& samples, const Iterations& iterations) {
    if (samples.writes + samples.fill_writes == 0) return false;
    if (samples.last_read <= samples.last_write) return true;
    if (iterations.rows.size() > 1) return samples.last_write >= iterations.rows[1].start;
    return samples.last_read - samples.last_write < samples.last_read / (samples.writes > 0 ? 5 : 50);
}

/// The same by its contents. Between the rewrites of a program with few steps lie long pauses.
bool keeps_being_rewritten(const format::PagesRecord& pages, const Samples& samples, const Iterations& iterations) {
    if (pages.rewrites == 0) return false;
    if (samples.last_read <= pages.last_rewrite) return true;
    if (iterations.rows.size() > 1) return pages.last_rewrite >= iterations.rows[1].start;
    const Nanoseconds quiet = samples.last_read - pages.last_rewrite;
    const Nanoseconds unconfirmed = samples.last_read / 8;  // a change counts only two inspections after it began
    return quiet < samples.last_read / 5 || (pages.rewrites >= 3 && quiet < unconfirmed + 2 * pages.longest_pause);
}

model::FirstTouch first_touch_of(const format::PagesRecord& pages, const Samples& samples) {
    const auto leader = std::ranges::max_element(pages.touched_alone);
    const double known =
        std::accumulate(pages.touched_alone.begin(), pages.touched_alone.end(), pages.touched_together);
    const double touched = std::max({known, pages.touched_bytes, 1.0});
    if (*leader >= touched * 2 / 3) {
        const bool main_keeps_it =
            leader == pages.touched_alone.begin() && samples.threads.size() == 1 && samples.threads.contains(0);
        // Which of the other threads it was is not known, but one that works alone has mostly filled its own data.
        const bool worker_keeps_it =
            leader != pages.touched_alone.begin() && samples.threads.size() == 1 && !samples.threads.contains(0);
        return main_keeps_it || worker_keeps_it ? model::FirstTouch::kByItsUsers : model::FirstTouch::kByAnother;
    }
    return known - *leader >= touched / 3 ? model::FirstTouch::kByItsUsers : model::FirstTouch::kUnknown;
}

model::Stalls stalls_of(const Samples& samples) {
    const auto [streamed, scattered, dependent, written] = samples.stalls;
    return {streamed, scattered, dependent, std::min(written, streamed + scattered + dependent)};
}

/// `block` slices over all nodes in their order, so it must have been used on the first two, four or eight.
double sliced_share_of(const Samples& samples) {
    const NodeSet nodes = nodes_in(samples.nodes);
    for (unsigned index = 0; index < samples.in_own_slice.size(); ++index) {
        const unsigned count = 2U << index;
        if (nodes.size() == count && samples.nodes.words[0] == (1U << count) - 1 && samples.lines > 0)
            return std::min(samples.in_own_slice[index] / samples.lines, 1.0);
    }
    return 0;
}

Use use_of(const JointSamples& samples, bool read_only) {
    const Samples& sum = samples.sum;
    return {sum.reads, read_only ? 0 : sum.writes, samples.threads, nodes_in(sum.nodes),
            sum.located > 0 ? std::optional(std::min(sum.remote / sum.located, 1.0)) : std::nullopt};
}

Access access_of(const SiteSamples& samples, bool is_short_lived) {
    const Samples& sum = samples.all.sum;
    Access access;
    access.is_rewritten = samples.is_rewritten;
    access.first_touch = samples.first_touch;
    access.read_only =
        !samples.is_written && !samples.is_rewritten && !is_short_lived && sum.reads >= kFewestReadsToBeSure;
    static_cast<Use&>(access) = use_of(samples.all, access.read_only);
    access.fill_writes = sum.fill_writes + sum.writes - access.writes;
    access.filling_threads = access.read_only ? samples.all.fillers : samples.all.first_fillers;
    if (!access.read_only) {
        access.writing_threads = samples.all.writers;
        access.writing_nodes = nodes_in(sum.writing_nodes);
        access.falsely_shared = sum.falsely_shared;
    }
    std::optional<double> least_shared;
    for (std::size_t size = 0; size < access.revisits.size(); ++size) {
        const auto [all, by_others, filled, filled_by_others] = sum.revisits_by_size[size];
        access.revisits[size] = {all, by_others, filled, filled_by_others};
        if (const std::optional<double> share = model::shared_share(access.revisits[size], access.threads))
            least_shared = std::min(*share, least_shared.value_or(1));
    }
    access.shared_share = least_shared.value_or(0);
    if (sum.lines > 0) access.cached_share = std::min(sum.cached_lines / sum.lines, 1.0);
    if (sum.reads > 0) access.unsteerable_share = std::min(sum.unsteerable_reads / sum.reads, 1.0);
    access.sliced_share = sliced_share_of(sum);
    access.stalls = stalls_of(sum);
    if (sum.strides > 0) access.scattered_share = std::min(sum.far_strides / sum.strides, 1.0);
    for (const auto& [phase, in_phase] : samples.by_phase) {
        const Use use = use_of(in_phase, access.read_only);
        if (use.reads + use.writes > 0) access.phases.push_back({use, phase});
    }
    return access;
}

}  // namespace

void join_accesses(Model& model, const std::function<std::size_t(const Stage&)>& phase_of) {
    std::map<SiteId, SiteSamples> sites;
    std::map<SiteId, format::PagesRecord> inspected;
    std::map<Stage, std::size_t> phases;
    for (const read::Process& process : model.processes) {
        const Digest& digest = digest_of(process);
        model.has_access |= digest.has_access;
        model.access_samples += digest.access_samples;
        model.stalls.add(stalls_of(digest.of_process));
        for (const auto& [id, pages] : digest.pages) {
            inspected[id].bytes += pages.bytes;
            inspected[id].touched_bytes += pages.touched_bytes;
        }
        for (const auto& [id, stages] : digest.accesses) {
            Samples all;
            std::map<std::size_t, Samples> by_phase;
            for (const auto& [stage, samples] : stages) {
                add_samples(all, samples);
                if (model.phases.list.empty()) continue;
                if (!phases.contains(stage)) phases[stage] = phase_of(stage);
                add_samples(by_phase[phases[stage]], samples);
            }
            SiteSamples& site = sites[id];
            site.all.add(all);
            site.is_written |= keeps_being_written(all, digest.iterations);
            if (const auto pages = digest.pages.find(id); pages != digest.pages.end()) {
                site.is_rewritten |= keeps_being_rewritten(pages->second, all, digest.iterations);
                site.first_touch = std::max(site.first_touch, first_touch_of(pages->second, all));
            }
            for (const auto& [phase, samples] : by_phase) site.by_phase[phase].add(samples);
        }
    }
    for (Site& site : model.sites) {
        const auto pages = inspected.find(site.id);
        const bool is_known = pages != inspected.end() && pages->second.bytes > 0;
        site.touched_bytes =
            site.totals.peak_bytes * (is_known ? std::min(pages->second.touched_bytes / pages->second.bytes, 1.0) : 1);
        const auto samples = sites.find(site.id);
        if (samples != sites.end()) site.access = access_of(samples->second, site.mortality.is_short());
    }
}

}  // namespace memplace::analysis
