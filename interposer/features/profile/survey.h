// The periodic measurements of a profile: resident memory, the number of threads, and the contents of blocks. None of
// them takes a lock.
#pragma once

#include "interposer/features/profile/site_counts.h"

namespace memplace::record {

void survey_process(const Profile& profile);

/// Adds a hash of a few parts of the block to its series, if it is large and has lived long. Ranks that hold equal
/// tables end with equal sums.
void fingerprint(const Block& block, const SiteCounts& site_counts, Nanoseconds now);

}  // namespace memplace::record
