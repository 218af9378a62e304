// Orders a program's objects by what a byte of fast memory is worth to each, and predicts what a budget buys.
#pragma once

#include <span>
#include <vector>

#include "profiler/advisor/need.h"

namespace memplace::advisor {

/// Sites that are used alike, and can share a rule.
struct Object {
    enum class Kind { kSmallBlocks, kTemporaries, kLongLived, kRest };

    void take_in(const Object& other);

    Kind kind = Kind::kLongLived;
    Sites sites;
    Need need = Need::kNothing;
    double bytes = 0;  ///< on the fullest host, after the start-up like the next
    double stalls = 0;
    double worth = 0;       ///< what one byte would cost in the slow tier; only its order means anything
    double importance = 0;  ///< how much it matters where the object lies, from 0 to 1
};

/// The worthiest first; the last is the rest, which may have no sites. Blocks whose sites would cost too much to tell
/// apart are one object.
std::vector<Object> rank_objects(const analysis::Model& model, const Needs& needs);

/// Keeps small blocks that come first where they are, and puts all temporaries next.
void put_temporaries_first(std::vector<Object>& ranked);

double stalls_of(std::span<const Object> objects);

/// The share of all the objects' stalls that `budget` serves if it is filled in their order.
double share_served(std::span<const Object> objects, double budget);

}  // namespace memplace::advisor
