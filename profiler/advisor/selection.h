// Chooses what to write rules for, and selectors that take just that.
#pragma once

#include <vector>

#include "profiler/advisor/matcher.h"

namespace memplace::advisor {

/// The rules in their order, without tiers. The last is for the other large blocks, and may take nothing.
Advice select_rules(const analysis::Model& model, const Needs& needs, Matcher& matcher, std::size_t most_objects);

}  // namespace memplace::advisor
