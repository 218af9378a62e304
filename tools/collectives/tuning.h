// Turns timings of the algorithms into a policy's choices. Pure functions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "policy/collectives/settings.h"

namespace memplace::collectives {

struct Timing {
    Collective collective;
    Algorithm algorithm = Algorithm::kLibrary;
    int ranks = 0;  ///< on a host
    std::uint64_t bytes = 0;
    double speedup = 1;  ///< over the library
};

/// Reads what time-collectives printed, skipping any lines of the launcher's. Leaves `algorithm` for the caller.
std::vector<Timing> parse_timings(std::string_view output);

/// The fastest algorithm at each size, for the timings' rank count. So that noise does not split the ranges, one
/// algorithm gives way to another only if that is clearly faster. The largest size stands for all above it.
std::vector<Choice> best_choices(const std::vector<Timing>& timings, Collective collective);

}  // namespace memplace::collectives
