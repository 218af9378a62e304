// Address space that nothing may use. Any thread may call these; none allocates or changes errno.
#pragma once

#include "interposer/os/callback.h"
#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {

/// Maps the range without access, unless any of it is in use. That takes no memory and stays out of core dumps.
Error reserve_unused(Range range);

/// Calls `each` with every mapping and whether it allows any access. False if the kernel will not say.
bool for_each_mapping(Callback<Range, bool> each);

}  // namespace memplace::os
