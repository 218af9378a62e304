// Starts the program's threads, and keeps what we need for each, beyond the few words of job/this_thread.h. That passes
// to a new thread once the kernel says that the old one has gone.
#pragma once

#include <pthread.h>
#include <sys/types.h>
#include <threads.h>

#include <atomic>
#include <span>
#include <utility>

#include "interposer/arena/thread_cache.h"
#include "interposer/base/chain.h"
#include "interposer/features/feature.h"
#include "interposer/features/profile/sampler.h"
#include "interposer/site/sites.h"
#include "policy/base/units.h"

namespace memplace::runtime {

using job::Busy;
using job::this_thread;

struct Counts {
    std::uint64_t blocks = 0;
    Bytes bytes = 0;
    bool operator==(const Counts&) const = default;
};

/// One thread's dealings with one rule. Only that thread writes to it.
struct RuleUse {
    void count(Bytes size) {
        blocks.store(blocks.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        bytes.store(bytes.load(std::memory_order_relaxed) + size, std::memory_order_relaxed);
    }

    bool is_open_for(Bytes size) const { return size - smallest < sizes; }

    std::atomic<std::uint64_t> blocks;
    std::atomic<Bytes> bytes;
    arena::ThreadCache* cache;  ///< null until it is needed
    // The sizes for which the shortcut is open: so many, from the smallest on.
    Bytes smallest;
    Bytes sizes;
};

struct alignas(64) ThreadState {
    /// For when first touch may go to another node than before, on the same CPU.
    void forget_cpu(std::size_t rules) const {
        for (const RuleUse& use : std::span(uses, rules)) {
            if (use.cache != nullptr) use.cache->forget_cpu();
        }
    }

    void close_shortcuts(std::size_t rules) const {
        for (RuleUse& use : std::span(uses, rules)) use.sizes = 0;
    }

    site::Finder finder;
    record::Sampler sampler;
    RuleUse* uses;  ///< by rule
    pid_t owner;    ///< 0 while it waits for a new one
    ThreadState* next;
    ThreadState* next_spare;
};

/// Whether the thread still has credit. An absurd size may wrap it round, which only delays the pools' upkeep.
[[gnu::always_inline]] inline bool charge(Bytes size) {
    return (this_thread.credit = static_cast<std::int64_t>(static_cast<Bytes>(this_thread.credit) - size)) >= 0;
}

/// Any thread may call it.
class Threads {
public:
    explicit Threads(std::size_t rules);

    /// The calling thread's. Null if there is no memory.
    ThreadState* own() { return this_thread.state != nullptr ? this_thread.state : this_thread.state = adopt(); }

    /// Over all threads, past ones too. It takes no lock.
    Counts counts_of(std::size_t rule) const;

    /// Calls `each` with the caches of the calling thread, and then with those of all that have ended.
    void for_each_unused_cache(Callback<arena::ThreadCache&> each);

    /// Forgets the other threads, whose caches may have been copied in mid-change, and starts the counts anew.
    void after_fork_in_child();

private:
    ThreadState* adopt();
    void collect_spares();

    std::size_t rules_;
    pid_t process_;
    Mutex mutex_;
    Chain<ThreadState> all_;
    ThreadState* spares_ = nullptr;
    std::size_t owned_ = 0;
    std::size_t owned_at_next_collection_ = 0;
};

/// Adds up the blocks that the threads have taken under each rule, for the summary.
class BlockCounts final : public features::Feature {
public:
    BlockCounts(const features::Context& context, const Threads& threads);

    void after_fork_in_child(bool has_new_ledger) override;
    bool publish(const job::Ledger& ledger) override;

private:
    const Threads& threads_;
    std::span<Counts> published_;  ///< by rule
};

/// What the program's `pthread_create` does, when called from `caller`. The thread can take the claimed signals, and is
/// sampled from its first instruction.
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
                  Address caller);
/// The same for `thrd_create`, which does not call it.
int create_thread(thrd_t* thread, thrd_start_t body, void* argument, Address caller);

}  // namespace memplace::runtime
