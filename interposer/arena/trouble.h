// What can go wrong with a placement while the program runs. Plain data.
#pragma once

#include <cstdint>

#include "interposer/os/error.h"

namespace memplace::arena {

enum class Trouble : std::uint8_t {
    kBindRefused,
    kNodesForbidden,
    kHugePagesRefused,
    kNoHelper,
    kLockRefused,
    kNoUnwinder,
    kReservedPoolEmpty,
    kNoAddressSpace,
    kOverflowed,
    kNotMoved,
    kOrderNotKept,
    kPinRefused,
    kDirectoryCapped,
    kDirectoryFailed,
    kNotFollowed,
    kMovesRefused,
    kNoMigrationSpace,
    kProcessHasPolicy,
    kPagesShared,
    kCachedElsewhere,
    kTooManyMappings,
    kCount,
};

/// It may be called under our locks, so it takes none.
using TroubleHandler = void (*)(std::size_t rule, Trouble trouble, os::Error error);

}  // namespace memplace::arena
