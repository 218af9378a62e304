// Is told of the program's system calls that affect our memory or our threads, such as madvise and unshare, just before
// they are made. Any thread may call it at any time: before our start, in a signal handler, or in a child of vfork.
#pragma once

#include <cstdint>

namespace memplace::runtime {

/// `number` is the kernel's, and the call's first arguments follow. It leaves errno alone.
void before_program_call(long number, std::uintptr_t first, std::uintptr_t second, std::uintptr_t third);
/// The same for fork.
void before_program_fork();

}  // namespace memplace::runtime
