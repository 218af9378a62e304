// Finds the period with which the groups take turns along an object, as they do in a cyclic partition. A hundred
// samples are enough, however many blocks there are. Pure integer arithmetic.
//
// A *frequency* is 2^64 divided by the period in bytes. So an offset times the frequency, which wraps around, is the
// offset's phase within the period.
#pragma once

#include <span>

#include "interposer/features/follow/sample.h"

namespace memplace::follow {

/// For samples that are sorted by address. 0 if no period stands out.
std::uint64_t find_frequency(std::span<const Sample> samples);

}  // namespace memplace::follow
