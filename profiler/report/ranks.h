// How evenly a job's memory is spread over its ranks and hosts.
#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/summary.h"

namespace memplace::report {

struct Balance {
    /// The fullest rank's bytes over the mean: 1 if all are alike.
    double imbalance() const { return mean > 0 ? most / mean : 1; }

    double least = 0;
    double mean = 0;
    double most = 0;
    unsigned fullest_rank = 0;
};

/// The group's peak in each of the model's ranks. Its sites are taken to overlap in each as they do in all.
std::vector<double> peaks_by_rank(const analysis::Model& model, const analysis::Group& group);

/// Over all of the model's ranks. All zeroes without ranks.
Balance balance_of(const analysis::Model& model, const analysis::Group& group);
Balance balance_of(const analysis::Model& model, const analysis::Site& site);
/// Of the peaks of the ranks' whole heaps.
Balance balance_of(const analysis::Model& model);

/// Sums over the processes that ran together on one host, as upper bounds.
struct Host {
    std::string name;
    double heap = 0;
    double resident = 0;  ///< 0 if unknown, like the next two
    double outside_heap = 0;
    double limit = 0;
    double beyond_heap = 0;  ///< static data and mappings, which `heap` leaves out
};

/// The one nearest to its limit first.
std::vector<Host> hosts_of(const analysis::Model& model);

}  // namespace memplace::report
