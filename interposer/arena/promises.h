// Counts the private memory that the program has been given, whether it has touched that yet or not. A feature that
// holds memory of its own sets a limit on it, and can then make way before the program touches what it gets beyond.
// Any thread may call these.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "interposer/os/latch.h"
#include "policy/base/units.h"

namespace memplace::arena {

class Promises {
public:
    void add(Bytes size) { counted_.fetch_add(size, std::memory_order_relaxed); }
    void withdraw(Bytes size) { counted_.fetch_sub(size, std::memory_order_relaxed); }
    Bytes beside_main_heap() const { return counted_.load(std::memory_order_relaxed); }
    /// With the C library's main heap.
    Bytes total() const;

    /// For the program's threads, with no lock held. Beyond the limit, it waits until the holder has set another.
    void keep_to_limit() {
        if (limit_.load(std::memory_order_relaxed) != kUnlimited) [[unlikely]]
            await_limit();
    }

    /// The same before a mapping whose end nobody will tell us of. It counts only until the next limit is set.
    void expect(Bytes size) {
        if (limit_.load(std::memory_order_relaxed) != kUnlimited) [[unlikely]]
            await_room_for(size);
    }

    // For the holder's helper thread.
    void set_limit(Bytes limit);
    /// Sleeps, but returns true as soon as a thread waits for a new limit.
    bool await_excess(Nanoseconds longest);

private:
    void await_limit();
    void await_room_for(Bytes size);

    std::atomic<Bytes> counted_{0};
    std::atomic<Bytes> expected_{0};
    alignas(64) std::atomic<Bytes> limit_{kUnlimited};
    std::atomic<pid_t> holder_{0};  ///< a forked child has the limit, but nobody to lift it
    os::Latch has_excess_;
};
[[gnu::visibility("hidden")]] inline constinit Promises promises;

}  // namespace memplace::arena
