// Where threads may run. Any thread may call it; it does not allocate or change errno.
#pragma once

#include <sys/types.h>

#include "interposer/os/callback.h"

namespace memplace::os {

/// Of a thread of this process; 0 is the caller.
void for_each_allowed_cpu(pid_t thread, Callback<unsigned> each);

}  // namespace memplace::os
