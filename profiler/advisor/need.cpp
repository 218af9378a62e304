#include "profiler/advisor/need.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>

#include "profiler/advisor/advisor.h"
#include "profiler/advisor/sources.h"
#include "profiler/analysis/wording.h"
#include "profiler/format/unseen_writers.h"

namespace memplace::advisor {
namespace {

using analysis::Access;
using analysis::format_amount;
using analysis::Site;

/// Ranks share a file already.
double equal_bytes_of(const Sites& sites) {
    double bytes = 0;
    for (const Site* site : sites)
        bytes += is_table_of_every_rank(*site) && site->source != plan::Source::kFile ? site->equal_bytes : 0;
    return bytes;
}

/// A small helper of the job, such as a launcher that is written in Go, does not hold the tables.
std::string find_unseen_writer(const analysis::Model& model) {
    double largest = 0;
    for (const read::Process& process : model.processes) largest = std::max(largest, process.peak_bytes);
    for (const read::Process& process : model.processes) {
        if (process.unseen_writers == 0 || process.peak_bytes < 0.1 * largest) continue;
        const auto writer = static_cast<format::UnseenWriter>(std::countr_zero(process.unseen_writers));
        return "the program " + std::string(describe(writer)).append(explain(writer));
    }
    return "";
}

std::string consequence_of(Need need) {
    switch (need) {
        case Need::kFirstTouch:
            return ", so first touch serves it.";
        case Need::kFollow:
            return ", so each part moves to the node that uses it.";
        case Need::kBlock:
            return ", so each node gets the slice that its threads were seen to use.";
        case Need::kInterleave:
            return ", so interleaving spreads the load.";
        case Need::kCopyForEachNode:
            return ", so each node gets a copy.";
        default:
            return ".";
    }
}

}  // namespace

const config::Place* place_of(Need need) {
    return &config::place_named(model::place_for(need));
}

Needs::Needs(const analysis::Model& model, const Target& target)
    : model_(model),
      ranks_on_a_host_(ranks_on_a_host(model)),
      write_cost_(target.budgets.cost_of_write()),
      unseen_writer_(find_unseen_writer(model)),
      threads_may_spread_(target.is_described) {
    for (const topology::CpuGroup& group : target.machine.cpu_groups()) {
        if (const auto node = target.machine.nearest(group, topology::Tier::kDram)) nodes_.insert(*node);
    }
    for (const topology::MemoryNode& node : target.machine.nodes) {
        const auto capacity = static_cast<double>(node.capacity);
        if (nodes_.contains(node.id) && (smallest_node_ == 0 || capacity < smallest_node_)) smallest_node_ = capacity;
    }
    for (const read::Process& process : model.processes) {
        threaded_ = threaded_ || process.threads > 1;
        is_bound_ = is_bound_ && (process.threads < 2 || process.unbound_threads == 0);
        threads_may_spread_ = threads_may_spread_ || process.unbound_threads > 1;
    }
    // Threads that end early are not counted, but their samples are.
    for (const Site& site : model.sites) threaded_ = threaded_ || site.access.threads > 1;
}

bool Needs::spans_nodes(const Access& access) const {
    if (access.threads < 2 && access.first_touch != model::FirstTouch::kByAnother) return false;
    // The nodes are those of all ranks. With a rank for each, a launcher keeps each rank's threads on one.
    const bool was_seen = access.nodes.size() > ranks_on_a_host_ || access.remote_share >= 0.15;
    return was_seen || (threads_may_spread_ && has_nodes_for_threads());
}

double Needs::peak_in_a_rank(const Sites& sites) const {
    return model_.sum(sites).peak_bytes / static_cast<double>(std::max<std::size_t>(model_.ranks.size(), 1));
}

model::Evidence Needs::evidence_of(const Sites& sites, bool short_lived) const {
    const Access access = access_of(sites);
    const double bytes = peak_in_a_rank(sites);
    // That few samples show no write says little. So without more, only a large part of the heap is worth sharing.
    const bool may_be_equal =
        is_well_sampled(access) || model_.sum(sites).peak_bytes >= 0.25 * model_.totals.peak_bytes;
    const bool is_sliced_alike = is_bound_ && ranks_on_a_host_ == 1 && access.nodes == nodes_;
    return {.bytes = bytes,
            .touched_share = touched_share(sites),
            .equal_share = may_be_equal && bytes > 0 ? equal_bytes_of(sites) / bytes : 0,
            .is_short_lived = short_lived && has_source(sites, plan::Source::kHeap),
            .is_written = is_written(access),
            .first_touch = access.first_touch,
            .samples = samples_in(access),
            .threads = access.threads,
            .spans_nodes = spans_nodes(access),
            .revisits = access.revisits,
            .scattered_share = access.scattered_share,
            .cached_share = access.cached_share,
            .unsteerable_share = access.unsteerable_share,
            .remote_share = access.nodes.size() > 1 ? access.remote_share : std::nullopt,
            .sliced_share = is_sliced_alike ? access.sliced_share : 0,
            .stalls = access.stalls};
}

model::Verdict Needs::verdict(const Sites& sites, bool short_lived) const {
    const model::Evidence evidence = evidence_of(sites, short_lived);
    // Each node holds a whole copy beside its part of the rest.
    const double rest =
        (model_.host_peak_bytes - evidence.bytes) / static_cast<double>(std::max<std::size_t>(nodes(), 1));
    return model::decide(evidence,
                         {.nodes = static_cast<unsigned>(nodes()),
                          .ranks = static_cast<unsigned>(ranks_on_a_host_),
                          .room_for_copy = smallest_node_ == 0 ? HUGE_VAL : 0.8 * smallest_node_ - rest,
                          .may_replicate = unseen_writer_.empty() && !has_source(sites, plan::Source::kShared),
                          .write_cost = write_cost_});
}

bool Needs::suits_huge_pages(const Sites& sites, Need need) const {
    // A huge page goes to one node whole, so a few would not spread the load.
    constexpr double kLeastForANode = 8 * kMiB;
    const bool spreads = need == Need::kInterleave || need == Need::kBlock;
    return !spreads || peak_in_a_rank(sites) >= kLeastForANode * static_cast<double>(nodes());
}

std::string Needs::reason(const Sites& sites, Need need) const {
    if (need == Need::kNothing) return "";
    if (need == Need::kPool) return "The pool hands them out again without new page faults.";
    if (need == Need::kHugePages) {
        return "Randomly read (" + analysis::format_count(100 * access_of(sites).scattered_share) +
               "% of repeated reads jump a page or more), so huge pages spare TLB misses.";
    }
    if (need == Need::kCopyForAllRanks) {
        return format_amount(equal_bytes_of(sites)) + " is the same in every rank and not seen written, so the " +
               std::to_string(ranks_on_a_host_) + " ranks of a host can share one copy on each node.";
    }
    // Sites that say little have joined those that have this need.
    model::Verdict found = verdict(sites, false);
    for (auto site = sites.begin(); found.need != need && site != sites.end(); ++site) found = verdict({*site}, false);
    if (found.need != need) return "";
    std::string text(describe(found.reason));
    text[0] = static_cast<char>(std::toupper(text[0]));
    return text + consequence_of(need) +
           (found.reason == model::Reason::kSharingUnknown ? " A longer profile would tell." : "");
}

}  // namespace memplace::advisor
