#include "profiler/advisor/need.h"

#include <algorithm>
#include <bit>

#include "profiler/advisor/advisor.h"
#include "profiler/analysis/wording.h"
#include "profiler/format/unseen_writers.h"

namespace memplace::advisor {
namespace {

using analysis::Access;
using analysis::format_amount;
using analysis::Site;

constexpr double kHardlyRemote = 0.15;

/// Sharing shows when two threads are sampled at one place, which in a large object takes many samples. Short of those,
/// the threads that use it are taken to share it if it is a table that they did not fill, or if one of them filled it.
bool may_be_shared(const Access& access) {
    constexpr double kEnoughToMeet = 2000;
    constexpr double kThreeBursts = 40;
    if (is_shared(access)) return true;
    return samples_in(access) < kEnoughToMeet && access.filling_threads < 2 &&
           (access.read_only || access.fill_writes >= kThreeBursts);
}

/// Where it was seen on several nodes, the kernel has said. Otherwise a thread's own part is near it, unless one
/// thread filled all parts.
bool first_touch_serves(const Access& access) {
    constexpr double kSeveralBursts = 100;  // of samples: one burst sees one thread, however many there are
    if (is_shared(access)) return false;
    if (access.nodes.size() > 1 && access.remote_share) return *access.remote_share < kHardlyRemote;
    return !may_be_shared(access) && (access.filling_threads != 1 || access.fill_writes < kSeveralBursts);
}

double equal_bytes_of(const Sites& sites) {
    double bytes = 0;
    for (const Site* site : sites) bytes += is_table_of_every_rank(*site) ? site->equal_bytes : 0;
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

}  // namespace

const config::Place* place_for(Need need) {
    return &config::place_named(is_replication(need) ? "replicate" : need == Need::kInterleave ? "interleave" : "pool");
}

Needs::Needs(const analysis::Model& model, const Target& target)
    : model_(model),
      ranks_on_a_host_(ranks_on_a_host(model)),
      unseen_writer_(find_unseen_writer(model)),
      threads_may_move_(target.is_described) {
    NodeSet near;
    for (const topology::CpuGroup& group : target.machine.cpu_groups()) {
        if (const auto node = target.machine.nearest(group, topology::Tier::kDram)) near.insert(*node);
    }
    nodes_ = near.size();
    for (const topology::MemoryNode& node : target.machine.nodes) {
        const auto capacity = static_cast<double>(node.capacity);
        if (near.contains(node.id) && (smallest_node_ == 0 || capacity < smallest_node_)) smallest_node_ = capacity;
    }
    for (const read::Process& process : model.processes) {
        threaded_ = threaded_ || process.threads > 1;
        threads_may_move_ = threads_may_move_ || process.unbound_threads > 1;
    }
}

bool Needs::spans_nodes(const Access& access) const {
    if (nodes_ < 2 || access.threads < 2) return false;
    // The nodes are those of all ranks. With a rank for each, a launcher keeps each rank's threads on one.
    const bool was_seen =
        access.nodes.size() > ranks_on_a_host_ || (access.nodes.size() > 1 && access.remote_share >= kHardlyRemote);
    return was_seen || (threads_may_move_ && ranks_on_a_host_ < nodes_);
}

double Needs::peak_in_a_rank(const Sites& sites) const {
    return model_.sum(sites).peak_bytes / static_cast<double>(std::max<std::size_t>(model_.ranks.size(), 1));
}

Need Needs::of(const Sites& sites, bool short_lived) const {
    if (short_lived) return Need::kPool;
    // Equal contents do not show that a block is never written: tallies are equal once they have been reduced.
    if (!model_.has_access) return Need::kNothingKnown;
    const Access access = access_of(sites);
    const double peak = peak_in_a_rank(sites);
    const bool may_replicate = unseen_writer_.empty();
    if (may_replicate && ranks_on_a_host_ > 1 && !is_written(access) && equal_bytes_of(sites) >= 0.4 * peak &&
        peak > 0) {
        return Need::kCopyForAllRanks;
    }
    if (!is_well_sampled(access)) return Need::kNothingKnown;
    if (spans_nodes(access)) {
        if (first_touch_serves(access)) return Need::kFirstTouch;
        // Each node holds a whole copy beside its part of the rest.
        const double rest = (model_.host_peak_bytes - peak) / static_cast<double>(nodes_);
        const bool copies_fit = smallest_node_ == 0 || peak + rest <= 0.8 * smallest_node_;
        return may_replicate && access.read_only && may_be_shared(access) && copies_fit ? Need::kCopyForEachNode
                                                                                        : Need::kInterleave;
    }
    return is_randomly_read(access) ? Need::kHugePages : Need::kNothingKnown;
}

bool Needs::suits_huge_pages(const Sites& sites, Need need) const {
    // A huge page goes to one node whole, so a few would not spread the load.
    constexpr double kLeastForANode = 8 * kMiB;
    return need != Need::kInterleave || peak_in_a_rank(sites) >= kLeastForANode * static_cast<double>(nodes_);
}

std::string Needs::reason(const Sites& sites, Need need) const {
    const Access access = access_of(sites);
    const std::string nodes = access.nodes.size() > 1
                                  ? "on several nodes"
                                  : "that are taken to run on all " + std::to_string(nodes_) + " nodes of the machine";
    switch (need) {
        case Need::kNothingKnown:
            break;
        case Need::kFirstTouch:
            return "No sharing was seen, and first touch puts each thread's own part near it.";
        case Need::kPool:
            return "The pool hands them out again without new page faults.";
        case Need::kHugePages:
            return "Randomly read (" + analysis::format_count(100 * access.scattered_share) +
                   "% of repeated reads jump a page or more), so huge pages spare TLB misses.";
        case Need::kInterleave:
            return (!may_be_shared(access)    ? "First touch puts it far from threads "
                    : is_written(access)      ? "Written by threads "
                    : !unseen_writer_.empty() ? "Shared by threads "
                                              : "Too large for a copy on each node, and shared by threads ") +
                   nodes + ", so interleaving spreads the load.";
        case Need::kCopyForEachNode:
            return "Read-only, and shared by threads " + nodes + ", so each node gets a copy.";
        case Need::kCopyForAllRanks:
            return format_amount(equal_bytes_of(sites)) + " is the same in every rank and not seen written, so the " +
                   std::to_string(ranks_on_a_host_) + " ranks of a host can share one copy on each node.";
    }
    return "";
}

}  // namespace memplace::advisor
