// One sighting of a thread at work on a page of a followed object. Plain data.
#pragma once

#include <cstdint>

#include "policy/base/units.h"
#include "policy/plan/following.h"

namespace memplace::follow {

using plan::Group;

/// Samples that lie within one such aligned range count as being on the same page, whatever the real size.
inline constexpr Bytes kSampledPage = 4 * kKiB;

struct Sample {
    Address page() const { return round_down(address, kSampledPage); }

    Address address = 0;
    Nanoseconds time = 0;      ///< the same for all that one look at the thread has found
    std::uint32_t weight = 0;  ///< how many nanoseconds of the thread's time it stands for
    std::uint16_t thread = 0;  ///< the low bits of its id
    std::uint16_t cpu = 0;
    Group group = 0;  ///< of that CPU
    bool writes = false;
    bool is_irregular = false;    ///< not all of its loop's addresses could be foreseen, as in a random lookup
    bool is_unsteerable = false;  ///< its code cannot be steered to copies
    bool is_serial = false;       ///< no other thread was at work on followed objects at the time
    bool is_remote = false;       ///< the page did not lie at its group's home
};

}  // namespace memplace::follow
