// Warns when a process execs a program that the preload will not be loaded into, such as a static one.
//
// Only the job's first process, launchers, shells and wrappers such as env warn. What an application starts by itself,
// as Python does ldconfig, is not the program that the user meant.
#pragma once

#include "interposer/job/job.h"

namespace memplace::job {

/// Only for our start.
void watch_handovers(const Job& job);

/// `searches` is whether `file` is looked up on PATH. Safe after vfork. Under --strict, the first process ends here.
void before_exec(const char* file, bool searches, const char* const* arguments, const char* const* environment);

}  // namespace memplace::job
