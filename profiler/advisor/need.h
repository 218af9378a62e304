// Decides what an object needs on a machine, from its lifetime and its use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "policy/config/places.h"
#include "profiler/advisor/usage.h"

namespace memplace::advisor {

struct Target;

enum class Need : std::uint8_t {
    kNothingKnown,
    kFirstTouch,  ///< each thread already has its part nearby
    kPool,
    kHugePages,
    kInterleave,
    kCopyForEachNode,
    kCopyForAllRanks,
};

inline bool is_replication(Need need) {
    return need == Need::kCopyForEachNode || need == Need::kCopyForAllRanks;
}

/// The `place` that meets it. What the built-in policy does meets most.
const config::Place* place_for(Need need);

class Needs {
public:
    /// `model` must outlive this object.
    Needs(const analysis::Model& model, const Target& target);

    /// Of sites that are all short-lived, or are a long-lived object.
    Need of(const Sites& sites, bool short_lived) const;

    /// A sentence or two on why `sites` have `need`.
    std::string reason(const Sites& sites, Need need) const;

    /// Whether huge pages suit the place that meets the need.
    bool suits_huge_pages(const Sites& sites, Need need) const;

    /// Whether one process's threads may run on several nodes of the target.
    bool has_threads_on_several_nodes() const { return nodes_ > 1 && threaded_ && ranks_on_a_host_ < nodes_; }

    /// What the program does that rules replication out, as a clause; or empty.
    const std::string& unseen_writer() const { return unseen_writer_; }

private:
    bool spans_nodes(const analysis::Access& access) const;
    double peak_in_a_rank(const Sites& sites) const;

    const analysis::Model& model_;
    std::size_t ranks_on_a_host_;
    std::size_t nodes_ = 0;  ///< that CPUs have for their own
    double smallest_node_ = 0;
    bool threaded_ = false;
    std::string unseen_writer_;
    bool threads_may_move_;  ///< on the target they need not run where the profile saw them
};

}  // namespace memplace::advisor
