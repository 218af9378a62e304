// Picks the algorithm for a call. The answer depends only on what all ranks of the call share, so they all agree.
#pragma once

#include <cstdint>

#include "policy/collectives/algorithm.h"
#include "policy/collectives/settings.h"

namespace memplace::collectives {

// What the ranks of a communicator agreed on when they first used it.
struct Shape {
    int ranks = 0;                 // on the host that has most of them
    bool spans_hosts = false;      // the library carries the call between hosts
    bool crowded = false;          // some host has more ranks than CPUs
    bool single_copy = false;      // the kernel lets ranks copy from each other's memory
    bool library_yields = false;   // when it waits on a crowded host
    bool library_streams = false;  // it packs a datatype with gaps piece by piece, while the message moves
};

struct Load {
    std::uint64_t bytes = 0;      // that one rank contributes
    bool slow_operation = false;  // a reduction's arithmetic takes longer than its copies
    bool has_gaps = false;        // in a datatype of a broadcast's root, or of any rank of an allgather
};

// The policy's choices come first, then the defaults.
Algorithm choose(const Settings& settings, Collective collective, const Shape& shape, Load load);

// Whether gaps would change the choice. Only then do ranks tell each other of them.
bool gaps_matter(const Settings& settings, Collective collective, const Shape& shape, std::uint64_t bytes);

// Whether our algorithm is only a default, and may lose to the library, so that the two should race: see race.h.
bool is_worth_racing(const Settings& settings, Collective collective, const Shape& shape, std::uint64_t bytes);

// Equal for two settings if they lead to the same choices and trees on one machine.
std::uint64_t fingerprint(const Settings& settings);

}  // namespace memplace::collectives
