// Helper threads that write copies side by side, each on the CPUs that will read its copy. They have the descriptors of
// the sealing thread, which alone calls this.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>

#include "interposer/base/callback.h"
#include "interposer/features/replica/arrangement.h"
#include "interposer/os/latch.h"

namespace memplace::replica {

class CopyThreads {
public:
    explicit CopyThreads(const plan::Readers& readers) : readers_(readers) {}

    /// No thread leaves these CPUs, which are those of the program.
    void keep_to(const cpu_set_t& cpus) { allowed_ = cpus; }

    /// Calls `work` with the number of each place that is in `places`, and returns when all have finished.
    void run(const Arrangement& arrangement, CopySet places, Callback<std::size_t> work);
    /// Returns once the threads are gone.
    void end();

private:
    struct Thread {
        std::size_t place;
        cpu_set_t cpus;
        std::atomic<const Callback<std::size_t>*> work;  ///< null when there is none
        std::atomic<pid_t> id;
        std::atomic<bool> must_end;
        bool is_started;
        os::Latch has_news;
        os::Latch has_finished;
    };

    static void* serve(void* thread);

    const plan::Readers& readers_;
    cpu_set_t allowed_{};
    std::array<Thread, plan::kMaxCopies> threads_{};
};

}  // namespace memplace::replica
