// Orders a program's objects by what a byte of fast memory is worth to each, and predicts what a budget buys.
#pragma once

#include <span>
#include <vector>

#include "profiler/advisor/usage.h"

namespace memplace::advisor {

/// Sites that are used alike, and can share a rule.
struct Object {
    enum class Kind { kSmallBlocks, kTemporaries, kLongLived, kRest };

    Kind kind = Kind::kLongLived;
    Sites sites;
    double bytes = 0;    ///< on the fullest host
    double samples = 0;  ///< reads and writes
    double worth = 0;    ///< of one byte; only its order means anything
};

/// The worthiest first; the last is the rest, which may have no sites. A write counts `write_cost` times. Blocks under
/// `least_size` are one object, since telling their sites apart would cost too much.
std::vector<Object> rank_objects(const analysis::Model& model, double write_cost, Bytes least_size);

/// Keeps small blocks that come first where they are, and puts all temporaries next.
void put_temporaries_first(std::vector<Object>& ranked);

/// The share of all the objects' samples that `budget` serves if it is filled in their order.
double share_served(std::span<const Object> objects, double budget);

}  // namespace memplace::advisor
