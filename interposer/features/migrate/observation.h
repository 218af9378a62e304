// One timer sample of the migrating addresses that a thread is working on. Plain data.
#pragma once

#include <sys/types.h>

#include "interposer/observe/pace/pace.h"
#include "interposer/observe/sample/look_ahead.h"

namespace memplace::migrate {

struct Observation {
    Nanoseconds time = 0;
    pid_t thread = 0;
    int cpu = 0;
    pace::Phase named_phase = 0;  ///< 0 outside the phases that the policy or the program names
    sample::Sighting sighting;
};

}  // namespace memplace::migrate
