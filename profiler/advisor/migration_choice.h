// Chooses between static placement and migration for what does not fit in DRAM.
#pragma once

#include <optional>
#include <string>

#include "profiler/advisor/ranking.h"

namespace memplace::advisor {

struct Target;

struct MigrationVerdict {
    std::optional<std::size_t> object;  ///< the one that is to migrate
    Bytes space = 0;                    ///< for it, in each rank
    double share_served = 0;            ///< by DRAM, with it
    std::string why;                    ///< for either choice; empty if there is none to make
};

/// `objects` are ranked, and `budget` is a host's.
MigrationVerdict choose_migration(const analysis::Model& model, const Target& target,
                                  const std::vector<Object>& objects, double budget);

}  // namespace memplace::advisor
