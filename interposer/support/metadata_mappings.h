// Where our own records lie, so that a profile can leave them out of the program's memory. Safe in a signal handler.
#pragma once

#include "interposer/base/callback.h"
#include "policy/base/units.h"

namespace memplace::metadata {

/// Only the first thousand are known.
void for_each_mapping(Callback<Range> each);

}  // namespace memplace::metadata
