// What the samples of --access say about one site, or about several taken as one object.
#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::advisor {

using Sites = std::vector<const analysis::Site*>;

/// Samples add up, shares are weighted by them, and threads are those of the site with most.
analysis::Access access_of(const Sites& sites);

inline double samples_in(const analysis::Use& use) {
    return use.reads + use.writes;
}

/// Of their peaks, by the kernel's account.
double touched_share(const Sites& sites);

bool is_recurring_temporary(const analysis::Site& site);
bool ends_with_start_up(const analysis::Site& site);
/// That, or its blocks are short-lived and do not come again.
bool is_passing(const analysis::Site& site);

/// There are enough samples to place it by.
bool is_well_sampled(const analysis::Access& access);
bool is_written(const analysis::Access& access);
/// Several threads use the same parts of it.
bool is_shared(const analysis::Access& access);
bool is_randomly_read(const analysis::Access& access);

/// Most of a long-lived site's bytes are the same in all ranks, and no sample shows them written.
bool is_table_of_every_rank(const analysis::Site& site);

/// The most ranks that one host has; 1 without MPI.
std::size_t ranks_on_a_host(const analysis::Model& model);

/// Such as "read-only, shared" or "written". Empty without samples.
std::string use_in_a_word(const analysis::Access& access);
/// "Samples: 1,200 reads and no writes, by 8 threads on nodes 0-1, 48% remote."
std::string describe_use(const analysis::Access& access);

}  // namespace memplace::advisor
