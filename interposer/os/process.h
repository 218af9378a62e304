// This process and its threads. Any thread may call these; none allocates or changes errno.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "interposer/os/syscall.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::os {

pid_t process_id();
pid_t parent_id();
pid_t thread_id();
bool thread_exists(pid_t thread);
bool main_thread_runs();
/// Returns whether the kernel has ceased to count the thread. A debugger may keep an ended one listed for long.
bool await_end_of(pid_t thread, Nanoseconds longest);
/// False if /proc cannot be read.
bool for_each_thread(pid_t process, Callback<pid_t> each);
/// Whether one of the main thread's descriptors has that link under /proc.
bool has_descriptor_for(std::string_view link);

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
