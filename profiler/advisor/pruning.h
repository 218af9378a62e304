// Drops the rules that would change nothing. Each rule costs a pool of its own, and the search for its sites.
#pragma once

#include "profiler/advisor/matcher.h"

namespace memplace::advisor {

/// Moves to `advice.served` each rule whose blocks the last rule would take and place alike.
void prune(const analysis::Model& model, const Needs& needs, Matcher& matcher, Advice& advice);

}  // namespace memplace::advisor
