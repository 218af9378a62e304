// Obtains this process's plan, from its environment or by running the memplace command. Call it only while the preload
// starts.
#pragma once

#include "policy/plan/plan.h"

namespace memplace::job {

/// The parent's, if it was compiled from the same variables on this host; else a new one, from the memplace command.
/// A bad policy ends the process. Null, after a message, if nothing was asked for and the command is missing, or if
/// this is a later process of a job and can no longer read the policy.
const plan::Plan* obtain_plan();

}  // namespace memplace::job
