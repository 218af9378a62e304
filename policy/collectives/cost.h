// A model of what an 8-byte collective costs: the cache-line transfers on its critical path.
//
// Writing a line that another core has read is one transfer, and so is reading a line that another core has written.
// A core makes one transfer at a time, and a line serves one core at a time. Real cores overlap reads of different
// lines, so the model is too hard on the flat algorithms when ranks are few.
#pragma once

#include <optional>
#include <span>

#include "policy/collectives/algorithm.h"
#include "policy/collectives/settings.h"

namespace memplace::collectives {

// Empty for the library, and for algorithms that are meant for large messages only.
std::optional<int> critical_transfers(Collective collective, Algorithm algorithm, std::span<const Location> ranks,
                                      int degree);

}  // namespace memplace::collectives
