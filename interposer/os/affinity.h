// Where threads may run. Any thread may call these; none allocates or changes errno.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "interposer/base/callback.h"

namespace memplace::os {

/// Of a thread of this process; 0 is the caller.
void for_each_allowed_cpu(pid_t thread, Callback<unsigned> each);
/// Adds them to a set. False if the machine has too many for one.
bool add_cpus_of(pid_t thread, cpu_set_t& cpus);

/// A word in which the kernel keeps the calling thread's CPU up to date. Before glibc 2.35, it is always negative.
const volatile int* live_cpu_number();

/// Keeps the calling thread to those of `cpus` that its cpuset allows.
void run_on(const cpu_set_t& cpus);

}  // namespace memplace::os
