// How a site's blocks were used, by what --access shows. Plain data. Samples are summed over the ranks, and threads
// are those of the process that has most.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "policy/base/node_set.h"
#include "policy/model/need.h"

namespace memplace::analysis {

struct Use {
    double reads = 0;
    double writes = 0;  ///< after the first fill
    unsigned threads = 0;
    NodeSet nodes;                       ///< on which those threads ran
    std::optional<double> remote_share;  ///< of samples whose page lay on another node, if the kernel would say
};

struct UseInPhase : Use {
    std::size_t phase = 0;  ///< counts in Phases::list
};

/// All zeroes for a site that no sample hit.
struct Access : Use {
    bool read_only = false;  ///< read, and not written once it had been filled
    double fill_writes = 0;
    unsigned filling_threads = 0;
    unsigned writing_threads = 0;  ///< after the fill
    NodeSet writing_nodes;
    /// Near 0 if each thread keeps to a part of its own, and near 1 if all use all of it.
    double shared_share = 0;
    /// Of the reads that took one instruction to another cache line, those that jumped a page or more.
    double scattered_share = 0;
    /// Sampled writes to cache lines in which several threads each kept writing bytes of their own.
    double falsely_shared = 0;
    std::vector<UseInPhase> phases;

    bool is_rewritten = false;  ///< its contents kept changing, whatever the samples show
    model::FirstTouch first_touch = model::FirstTouch::kUnknown;
    // These five are as in model::Evidence.
    model::RevisitsBySize revisits{};
    double cached_share = 0;
    double unsteerable_share = 0;
    double sliced_share = 0;  ///< over the nodes on which it was used
    model::Stalls stalls;     ///< after the start-up
};

}  // namespace memplace::analysis
