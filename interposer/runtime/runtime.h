// The one owner of all our state in the process. It is made at the start and never destroyed, since the program may
// allocate and free until its last instruction.
#pragma once

#include <atomic>

#include "interposer/arena/upkeep.h"
#include "interposer/features/profile/access_recorder.h"
#include "interposer/features/profile/watcher.h"
#include "interposer/features/migrate/feature.h"
#include "interposer/runtime/monitor.h"
#include "interposer/summary/reporter.h"

namespace memplace::runtime {

struct Runtime {
    explicit Runtime(const plan::Plan& compiled);

    const plan::Plan& plan;
    Job job;
    std::span<arena::Arena*> arenas;  ///< by rule; null where blocks stay with the next allocator
    record::Watcher* watcher = nullptr;
    migrate::Migrator* migrator = nullptr;
    sample::AccessRecorder* accesses = nullptr;
    Bytes smallest_taken = kUnlimited;  ///< by any rule
    bool records = false;               ///< this process is profiled
    Threads threads;
    Tiers tiers{plan, job, arenas};
    Reporter reporter;
    Monitor monitor{*this};
    arena::Upkeep upkeep;
    site::Sites sites;
};

/// What the fast path reads. Until the start, it sends every allocation to the slow path.
struct alignas(64) FastPath {
    std::atomic<Bytes> passes_below{0};      ///< no rule takes a smaller block, and no profile records it
    std::atomic<Runtime*> runtime{nullptr};  ///< null where nothing is placed or watched
    std::atomic<const record::Watcher*> sole_watcher{nullptr};  ///< set where blocks are watched and none is placed
};
[[gnu::visibility("hidden")]] inline constinit FastPath fast_path;

/// The runtime, unless the caller has interrupted our own code or is a child of vfork.
inline Runtime* runtime_at_rest() {
    Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    return runtime == nullptr || this_thread.busy || os::thread_holds_lock() || !runtime->job.is_this_process()
               ? nullptr
               : runtime;
}

}  // namespace memplace::runtime
