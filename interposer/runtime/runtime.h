// The one owner of all our state in the process. It is made at the start and never destroyed, since the program may
// allocate and free until its last instruction.
#pragma once

#include <atomic>

#include "interposer/arena/upkeep.h"
#include "interposer/runtime/features.h"
#include "interposer/runtime/monitor.h"

namespace memplace::runtime {

struct Runtime {
    explicit Runtime(const plan::Plan& compiled);

    /// Whether the code is libc's or the loader's. It is known only if a rule asks.
    bool is_system_code(Address code) const { return system_code[0].contains(code) || system_code[1].contains(code); }

    const plan::Plan& plan;
    job::Job job;
    std::span<arena::Arena*> arenas;  ///< by rule; null where blocks stay with the next allocator
    record::Watcher* watcher = nullptr;
    automatic::Hoarding* hoarding = nullptr;
    Bytes smallest_taken = kUnlimited;  ///< by any rule
    bool records = false;               ///< this process is profiled
    std::array<Range, 2> system_code{};
    Threads threads;
    std::array<summary::Section*, std::tuple_size_v<decltype(Features::all)>> sections{};
    summary::Reporter reporter{plan, job, arenas, sections};
    features::Context context{plan, job, arenas, reporter};
    Features features{context, threads};
    Monitor monitor{*this};
    arena::Upkeep upkeep{arenas};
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
    return runtime == nullptr || this_thread.busy || thread_holds_lock() || !runtime->job.is_this_process() ? nullptr
                                                                                                            : runtime;
}

/// Passes an event on to all features, unless it comes from our own code.
inline void tell_features(void (Feature::*event)()) {
    const Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    if (runtime == nullptr || this_thread.busy) return;
    const Busy busy;
    for (Feature* feature : runtime->features) (feature->*event)();
}

}  // namespace memplace::runtime
