// This process and its threads. Any thread may call these; none changes errno, and only start_thread allocates.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "interposer/base/callback.h"
#include "interposer/os/syscall.h"
#include "interposer/base/text.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::os {

pid_t process_id();
pid_t parent_id();
pid_t thread_id();
bool thread_exists(pid_t thread);
/// These two open files under /proc. The first returns false if it cannot.
bool for_each_thread(pid_t process, Callback<pid_t> each);
bool is_helper_thread(pid_t process, pid_t thread);
/// Whether one of the main thread's descriptors has that link under /proc.
bool has_descriptor_for(std::string_view link);
/// Whether a helper must end: all of the program's threads have, the main one by pthread_exit, or it is dismissed.
bool is_last_thread();
/// If the caller is the program's only thread, ends the helpers of start_thread, and waits until the kernel no longer
/// counts them. Returns whether there were any. New ones may be started afterwards.
bool dismiss_helpers();

Text<64> host_name();
/// The last part of the path by which the program was started.
std::string_view program_name();
/// Whether the program is setuid or the like, so that its environment is not to be trusted.
bool is_privileged();
/// Bytes that differ between processes.
std::uint64_t random_seed();

inline int current_cpu() {
    return sched_getcpu();
}
inline Node current_node() {
    unsigned node = 0;
    call(SYS_getcpu, 0, &node, 0);
    return node % kMaxNodes;
}

void sleep(Nanoseconds duration);
[[noreturn]] void exit_now(int status);

/// Makes the calling thread known as one of ours.
void act_as_helper();
/// Starts a helper: a detached thread that takes no signals.
bool start_thread(void* (*body)(void*), void* argument);

/// Holds back this thread's signals for a scope, all but the vital ones.
class BlockedSignals {
public:
    BlockedSignals();
    BlockedSignals(const BlockedSignals&) = delete;
    ~BlockedSignals();

    /// Discards a signal that our own system call has just raised.
    void swallow(int signal) const;

private:
    std::uint64_t before_ = 0;
};

}  // namespace memplace::os
