// The few words that we keep in each thread's own storage. They have no destructor, since a thread may allocate until
// its very end.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace memplace::runtime {
struct ThreadState;
}

namespace memplace::job {

struct ThisThread {
    /// Counts down as the thread allocates. Below zero, it leaves the fast path once, to look after the heaps.
    std::int64_t credit;
    runtime::ThreadState* state;  ///< never set without a runtime
    bool busy;                    ///< inside our own code, so that a nested allocation must pass straight through
    bool was_nested;              ///< such an allocation has been made
};
[[gnu::visibility("hidden")]] inline constinit thread_local ThisThread this_thread{};

/// Marks the thread as inside our own code, for a scope.
class Busy {
public:
    Busy() : was_busy_(std::exchange(this_thread.busy, true)) { std::atomic_signal_fence(std::memory_order_seq_cst); }
    Busy(const Busy&) = delete;
    ~Busy() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        this_thread.busy = was_busy_;
    }

private:
    bool was_busy_;
};

}  // namespace memplace::job
