// A feature is something that memplace does beyond placing blocks, such as profiling or replication. Each has a folder,
// owns its state, and hears of the events of the process's life through this interface. runtime/features.h lists them.
#pragma once

#include <atomic>
#include <span>

#include "interposer/arena/arena.h"
#include "interposer/job/job.h"
#include "interposer/job/this_thread.h"
#include "interposer/summary/reporter.h"
#include "interposer/summary/section.h"

namespace memplace::features {

using job::Busy;
using job::Ledger;
using job::this_thread;
using summary::JsonWriter;

/// What the runtime lends to each feature. It lasts as long as the process.
struct Context {
    const plan::Plan& plan;
    const job::Job& job;
    std::span<arena::Arena* const> arenas;  ///< by rule; null where blocks stay with the next allocator
    summary::Reporter& reporter;
    /// False until all features have started, and in a forked child that has had to give our state up.
    std::atomic<bool> is_acting{false};
};

/// Every feature is made in every process, so it does nothing costly until the plan asks for it. The thread is Busy in
/// all calls but `in_new_thread` and `finish`.
class Feature : public summary::Section {
public:
    explicit Feature(const Context& context) : context_(context) {}

    /// Once the arenas exist, and before the program has threads. This may be within its first malloc.
    virtual void start() {}
    /// From our constructor, where a thread may be started safely.
    virtual void start_helpers() {}
    /// Whether it would stop working if our helper threads had to end.
    virtual bool relies_on_helpers() const { return false; }

    virtual void before_new_thread() {}
    virtual void in_new_thread() {}
    /// A library has been loaded, and none of its code has run yet.
    virtual void after_load() {}
    /// The program is about to set RLIMIT_AS.
    virtual void before_address_limit(Bytes /*limit*/) {}
    virtual void after_fork_in_child(bool /*has_new_ledger*/) {}

    /// Whether it needs the two calls that follow.
    virtual bool needs_tending() const { return false; }
    /// About twice a second, on the monitor's thread.
    virtual void tend(unsigned /*round*/) {}
    /// Now and then as a process without that thread allocates.
    virtual void save_progress() {}

    /// Before the last summary. It must be safe in a signal handler.
    virtual void finish() {}

protected:
    ~Feature() = default;

    const Context& context_;
};

}  // namespace memplace::features
