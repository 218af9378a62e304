// Reads the summaries that a run has written, and adds them up. docs/reference/formats.md has their format.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/node_set.h"

namespace memplace::report {

/// A share that only some summaries know, as their mean by weight.
class MeanShare {
public:
    void add(double share, double weight) {
        part_ += share * weight;
        whole_ += weight;
    }
    std::optional<double> value() const { return whole_ > 0 ? std::optional(part_ / whole_) : std::nullopt; }

private:
    double part_ = 0;
    double whole_ = 0;
};

struct RuleOutcome {
    /// A choice of `place = "auto"` that held at the end.
    struct Decision {
        bool leaves_alone() const { return place == "pool"; }

        std::string object;
        std::string place;
        std::string why;
        double bytes = 0;
    };

    double resident_bytes() const;

    std::string name;
    std::string requested;
    std::set<std::string> effective;  ///< ranks may differ
    bool matched = false;
    double blocks = 0;
    double bytes = 0;
    bool has_unknown_pages = false;  ///< the kernel would not say
    std::map<Node, double> bytes_by_node;
    /// Only of the summaries that name their nodes' tiers. Files in pm_directory count as "pm".
    std::map<std::string, double> bytes_by_tier;
    double directory_bytes = 0;
    double spilled_bytes = 0;
    double saved_bytes = 0;
    double moved_bytes = 0;
    bool has_sealed_nothing = false;  ///< it may replicate, and no process has made a copy
    MeanShare local;
    MeanShare fast;
    /// What could not be done, each with the ranks that said so.
    std::map<std::string, std::set<unsigned>> reasons;
    std::vector<Decision> decisions;
};

struct RunSummary {
    /// Adds one file's text. Throws InputError, naming `file`.
    void add(const std::string& file, std::string_view text);

    std::size_t files = 0;
    std::set<unsigned> ranks;
    std::set<std::string> hosts;
    std::map<Node, std::string> tiers;  ///< empty for the summaries of release 0.1.0
    bool is_complete = true;
    bool is_dry_run = false;
    bool has_sampled_pages = false;
    bool mixes_runs = false;  ///< two files are of one process or have different rules, or two hosts have one rank
    std::vector<RuleOutcome> rules;

private:
    std::set<std::pair<std::string, std::int64_t>> processes_;
    std::map<unsigned, std::string> host_of_rank_;
};

/// Whether the path is that of a summary, and not of a profile.
bool is_summary(const std::string& path);

/// Throws InputError.
RunSummary read_summaries(const std::vector<std::string>& files);

}  // namespace memplace::report
