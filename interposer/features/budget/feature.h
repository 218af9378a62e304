// Sets up this process's budgets from the plan, and passes on to them the events of its life. Any thread may call it,
// unless stated.
#pragma once

#include <sched.h>

#include "interposer/arena/arena.h"
#include "interposer/arena/budget.h"
#include "interposer/job/job.h"
#include "policy/plan/shares.h"

namespace memplace::runtime {

class Tiers {
public:
    /// By rule; entries may be null, and are filled in later.
    Tiers(const plan::Plan& plan, const Job& job, std::span<arena::Arena* const> arenas);

    // Only for our start, in this order.
    /// Before our fork handlers are registered.
    void load_libraries() const;
    /// Sends all that no rule places to options.rest, and opens the status record.
    void begin();
    /// Before the arena's first block.
    void enrol(arena::Arena& arena);
    /// Takes a migration space out of its tier's budget, ahead of all rules. Returns how much there is for it.
    Bytes reserve_migration_space(const plan::Migration::Claim& claim);

    /// This process's part of options.dram_budget, or kUnlimited.
    Bytes dram_share() const { return budget_.share(plan::Resource::kDram); }
    /// Null if the rule has no account.
    const arena::Account* account(std::size_t rule) const { return budget_.account(rule); }
    /// How much of all migration spaces is filled. It takes no lock.
    void note_migration_use(Bytes now);

    /// The first is number 1. The caller is Busy and holds no lock.
    void on_iteration(std::uint64_t number);
    bool needs_tending() const { return needs_tending_; }
    /// For a thread of our own.
    void tend();
    void after_fork_in_child(bool has_new_ledger);

    /// Adds what has changed to the ledger, and returns whether anything has. The caller serialises it.
    bool publish(const Ledger& ledger);

private:
    plan::RankOnHost locate_rank();

    const plan::Plan& plan_;
    const Job& job_;
    std::span<arena::Arena* const> arenas_;
    cpu_set_t cpus_{};
    plan::RankOnHost on_host_;
    arena::Budget budget_;
    bool needs_tending_ = false;
    Bytes migration_space_ = 0;
    std::atomic<Bytes> most_migration_use_{0};

    std::span<plan::Holdings> published_;  ///< by rule
    Bytes published_migration_space_ = 0;
    Bytes published_migration_use_ = 0;
};

}  // namespace memplace::runtime
