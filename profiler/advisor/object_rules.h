// Turns objects that have their tiers into rules. Their order is given, since it decides who gets the budget, so each
// needs a selector that leaves the later objects alone.
#pragma once

#include "profiler/advisor/ranking.h"
#include "profiler/advisor/rule.h"

namespace memplace::advisor {

struct Allotment {
    Object object;
    topology::Tier tier = topology::Tier::kDram;
    std::string why;
    Bytes migration_space = 0;  ///< if it migrates
    bool fits = false;          ///< none of it is expected to spill
};

std::vector<Rule> rules_for_objects(const analysis::Model& model, const Needs& needs,
                                    const std::vector<Allotment>& allotments, bool huge_pages);

}  // namespace memplace::advisor
