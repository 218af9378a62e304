// Gathers the evidence about an object from a profile, and asks policy/model/need.h what it needs on a machine.
#pragma once

#include <cstddef>
#include <string>

#include "policy/config/places.h"
#include "policy/model/need.h"
#include "profiler/advisor/usage.h"

namespace memplace::advisor {

struct Target;

using model::is_replication;
using model::Need;

/// The `place` that meets it. What the built-in policy does meets most.
const config::Place* place_of(Need need);

class Needs {
public:
    /// `model` must outlive this object.
    Needs(const analysis::Model& model, const Target& target);

    /// Of sites that are all short-lived, or are a long-lived object.
    model::Verdict verdict(const Sites& sites, bool short_lived) const;
    Need of(const Sites& sites, bool short_lived) const { return verdict(sites, short_lived).need; }

    /// A sentence on why `sites` have `need`, or nothing.
    std::string reason(const Sites& sites, Need need) const;

    /// Whether huge pages suit the place that meets the need.
    bool suits_huge_pages(const Sites& sites, Need need) const;

    /// Of the target, those that CPUs have for their own.
    std::size_t nodes() const { return nodes_.size(); }
    /// Whether the target has more nodes than ranks, so that one process's threads could run on several.
    bool has_nodes_for_threads() const { return ranks_on_a_host_ < nodes(); }
    bool has_threads_on_several_nodes() const { return threaded_ && has_nodes_for_threads(); }

    /// What the program does that rules replication out, as a clause; or empty.
    const std::string& unseen_writer() const { return unseen_writer_; }

private:
    model::Evidence evidence_of(const Sites& sites, bool short_lived) const;
    bool spans_nodes(const analysis::Access& access) const;
    double peak_in_a_rank(const Sites& sites) const;

    const analysis::Model& model_;
    std::size_t ranks_on_a_host_;
    NodeSet nodes_;
    double smallest_node_ = 0;
    double write_cost_;
    bool threaded_ = false;
    bool is_bound_ = true;
    std::string unseen_writer_;
    bool threads_may_spread_;  ///< on the target they may run on other nodes than an object's samples show
};

}  // namespace memplace::advisor
