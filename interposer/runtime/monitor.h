// The background thread that keeps the summary and the features' files up to date during the run.
#pragma once

#include <atomic>

#include "policy/base/units.h"

namespace memplace::runtime {

struct Runtime;

class Monitor {
public:
    explicit Monitor(Runtime& runtime) : runtime_(runtime) {}

    /// Starts a thread for it, if there is such work. Only for our constructor.
    void start();

    /// Ends all helper threads if the program is about to call unshare or setns in a way that needs it to have one
    /// thread. The thread is Busy.
    void before_namespace_call(long number, std::uintptr_t first, std::uintptr_t second);

    /// A forked child has no such thread, and cannot safely be given one. It does the work as it allocates instead.
    void after_fork_in_child();
    /// Any thread may call it, with no lock held.
    void on_allocation() {
        if (threadless_since_ != 0) catch_up();
    }

private:
    void watch();
    void catch_up();

    Runtime& runtime_;
    Nanoseconds threadless_since_ = 0;
    std::atomic<Nanoseconds> next_due_{0};
};

}  // namespace memplace::runtime
