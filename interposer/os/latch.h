// Lets a helper thread sleep until something has happened. Safe anywhere; it neither allocates nor changes errno.
#pragma once

#include <linux/futex.h>

#include <atomic>
#include <cstdint>

#include "interposer/os/clock.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

class Latch {
public:
    bool is_open() const { return is_open_.load(std::memory_order_relaxed) != 0; }
    void open() {
        if (is_open_.exchange(1) == 0) call(SYS_futex, &is_open_, FUTEX_WAKE_PRIVATE, 1);
    }
    void close() { is_open_ = 0; }

    /// For one thread. Returns whether it is open.
    bool await(Nanoseconds longest) {
        const timespec timeout = as_timespec(longest);
        call(SYS_futex, &is_open_, FUTEX_WAIT_PRIVATE, 0, &timeout);
        return is_open();
    }

private:
    std::atomic<std::uint32_t> is_open_{0};
};

}  // namespace memplace::os
