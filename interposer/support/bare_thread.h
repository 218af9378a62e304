// A helper thread of which libc knows nothing. Unlike pthread_create, starting it takes no lock, so malloc may do so,
// and it leaves a single-threaded program the quicker paths that libc and libstdc++ have for one thread.
//
// Its body may use our own code alone, and nothing of libc that keeps state or that another library may have wrapped.
// It takes no signals, and has an empty descriptor table of its own. libc does not pass a change of user on to it, so
// it must be stopped before one.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "interposer/os/error.h"
#include "interposer/os/latch.h"
#include "policy/base/units.h"

namespace memplace {

class BareThread {
public:
    using Body = void (*)(void*);

    // The caller serialises these two.
    os::Error start(Body body, void* argument);
    /// Returns once the kernel no longer counts the thread.
    void stop();

    bool is_running() const { return id_.load(std::memory_order_relaxed) != 0; }
    /// Ends its sleep early.
    void wake() { alarm_.open(); }
    void after_fork_in_child() { id_ = 0; }

    // For the body, which returns soon after it is asked to stop.
    bool must_stop() const { return must_stop_.load(std::memory_order_relaxed); }
    void sleep(Nanoseconds longest);
    static Nanoseconds now();

private:
    static int enter(void* self);

    Body body_ = nullptr;
    void* argument_ = nullptr;
    Range memory_;  ///< its stack, then its thread-local storage
    std::atomic<pid_t> id_{0};
    std::atomic<bool> must_stop_{false};
    os::Error start_error_ = 0;
    os::Latch started_;
    os::Latch alarm_;
};

}  // namespace memplace
