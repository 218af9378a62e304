// Turns objects that have their tiers into rules. Their order is given, since it decides who gets the budget, so each
// needs a selector that leaves the later objects alone.
#pragma once

#include "profiler/advisor/matcher.h"
#include "profiler/advisor/ranking.h"

namespace memplace::advisor {

struct Allotment {
    Object object;
    topology::Tier tier = topology::Tier::kDram;
    bool fits = false;          ///< none of it is expected to spill
    Bytes migration_space = 0;  ///< if it migrates
    bool lacks_room_for_copies = false;
    double taken_along = 0;  ///< the bytes of later objects that its rule takes too
    Rule rule;               ///< without its `why`
};

/// Gives each allotment its rule. Beyond `most_objects`, neighbours come to share one, and the least important objects
/// are left to the last, which is for the rest.
void make_rules(const analysis::Model& model, const Needs& needs, Matcher& matcher, std::vector<Allotment>& allotments,
                bool huge_pages, std::size_t most_objects);

}  // namespace memplace::advisor
