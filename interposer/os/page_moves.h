// What migration asks of the kernel. Any thread may call these; none allocates or changes errno.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <span>

#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {

/// Gives each page's node, or a negative number if it is not there.
Error locate_pages(std::span<const Address> pages, std::span<int> nodes);

/// Moves each page to its node. Pages that are pinned, shared with another process or gone are no error: only
/// locate_pages tells which have moved. The kernel may overwrite `scratch`. All three have the same length.
Error send_pages(std::span<const Address> pages, std::span<const int> nodes, std::span<int> scratch);

/// Copies from any address of this process, and fails where a load would fault or touch a device. Safe in a signal
/// handler.
bool read_safely(Address from, std::span<std::byte> into);

/// Adds the CPUs on which a thread of this process may run.
void add_cpus_of(pid_t thread, cpu_set_t& cpus);
/// Keeps the calling thread to those of `cpus` that its cpuset allows.
void run_on(const cpu_set_t& cpus);

}  // namespace memplace::os
