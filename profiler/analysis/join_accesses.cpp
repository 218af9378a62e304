#include "profiler/analysis/join_accesses.h"

#include <algorithm>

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

Use use_of(const JointSamples& samples, bool read_only) {
    const Samples& sum = samples.sum;
    return {sum.reads, read_only ? 0 : sum.writes, samples.threads, nodes_in(sum.nodes),
            sum.located > 0 ? std::optional(std::min(sum.remote / sum.located, 1.0)) : std::nullopt};
}

Access access_of(const SiteSamples& samples, bool is_short_lived) {
    const Samples& sum = samples.all.sum;
    Access access;
    access.read_only = !samples.is_written && !is_short_lived && sum.reads >= kFewestReadsToBeSure;
    static_cast<Use&>(access) = use_of(samples.all, access.read_only);
    access.fill_writes = sum.fill_writes + sum.writes - access.writes;
    access.filling_threads = access.read_only ? samples.all.fillers : samples.all.first_fillers;
    if (!access.read_only) {
        access.writing_threads = samples.all.writers;
        access.writing_nodes = nodes_in(sum.writing_nodes);
        access.falsely_shared = sum.falsely_shared;
    }
    // Even where all use all of it, a thread follows itself at times.
    if (const double threads = access.threads; threads > 1 && sum.revisits > 0)
        access.shared_share = std::min(sum.revisits_by_others / sum.revisits * threads / (threads - 1), 1.0);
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
    std::map<Stage, std::size_t> phases;
    for (const read::Process& process : model.processes) {
        const Digest& digest = digest_of(process);
        model.has_access |= digest.has_access;
        model.access_samples += digest.access_samples;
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
            for (const auto& [phase, samples] : by_phase) site.by_phase[phase].add(samples);
        }
    }
    for (Site& site : model.sites) {
        const auto samples = sites.find(site.id);
        if (samples != sites.end()) site.access = access_of(samples->second, site.mortality.is_short());
    }
}

}  // namespace memplace::analysis
