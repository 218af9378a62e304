// Lets a helper thread sleep until something has happened. Safe anywhere; it neither allocates nor changes errno.
#pragma once

#include <atomic>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::os {

class Latch {
public:
    bool is_open() const { return is_open_.load(std::memory_order_relaxed) != 0; }
    void open();
    void close() { is_open_ = 0; }

    /// For one thread. Returns whether it is open.
    bool await(Nanoseconds longest);

private:
    std::atomic<std::uint32_t> is_open_{0};
};

}  // namespace memplace::os
