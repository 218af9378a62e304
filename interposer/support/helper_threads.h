// Threads of our own, which work in the background of the program. Any thread may call these; none changes errno, and
// only `start` allocates.
#pragma once

#include <sys/types.h>

namespace memplace::helper_threads {

/// Starts a detached thread that takes no signals.
bool start(void* (*body)(void*), void* argument);
/// Makes the calling thread known as a helper.
void enrol();
/// It opens a file under /proc.
bool is_one(pid_t process, pid_t thread);

/// Whether all of the program's threads have ended, the main one by pthread_exit, or the helpers are dismissed.
bool must_end();
/// If the caller is the program's only thread, ends the helpers, and waits until the kernel no longer counts them.
/// Returns whether there were any. New ones may be started afterwards.
bool dismiss();

}  // namespace memplace::helper_threads
