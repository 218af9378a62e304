// The CPU's event counters, where the machine has them and the kernel lets us. None of this allocates or changes errno.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>

#include "policy/base/units.h"

namespace memplace::os {

enum class Event : std::uint8_t {
    kCacheMiss,  ///< in the last level
    kPageFault,  ///< counted by the kernel, so on any machine
};

inline constexpr std::size_t kMostCountedThreads = 512;

/// Waits for `duration`, and returns how many such events these threads of ours had meanwhile in user space. Nothing
/// if it cannot count. It opens descriptors, so the calling thread must have a table of its own.
std::optional<std::uint64_t> count_events(Event event, std::span<const pid_t> threads, Nanoseconds duration);

/// Counts an event in this thread and in those that it starts from now on. Its descriptor is checked at each use,
/// since the program may have closed it and reused the number. Safe in a signal handler.
class EventCounter {
public:
    /// False if the machine has no such counter, or will not lend it.
    bool open(Event event);
    /// Since the last call.
    std::uint64_t take();

private:
    long descriptor_ = -1;
    std::uint64_t id_ = 0;
    std::uint64_t taken_ = 0;
};

}  // namespace memplace::os
