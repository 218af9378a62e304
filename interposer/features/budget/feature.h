// Sets up this process's tier budgets from the plan, binds the memory that no rule places as options.rest says, and
// publishes both for `memplace status`.
#pragma once

#include <sched.h>

#include "interposer/features/budget/budget.h"
#include "interposer/features/feature.h"
#include "interposer/observe/pace/pace.h"
#include "policy/plan/shares.h"

namespace memplace::features {

class Budgets final : public Feature, pace::Listener {
public:
    /// Before our fork handlers are registered.
    explicit Budgets(const Context& context);

    void start() override;
    bool relies_on_helpers() const override { return needs_tending_; }
    void after_fork_in_child(bool has_new_ledger) override;
    bool needs_tending() const override { return needs_tending_; }
    void tend(unsigned round) override;

    bool publish(const Ledger& ledger) override;
    void write(JsonWriter& json, const Ledger& ledger) const override;
    void write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const override;

    budget::Budget& budget() { return budget_; }

    /// Takes a migration space out of its tier's budget, ahead of all rules. Returns how much there is for it.
    Bytes reserve_migration_space(const plan::Migration::Claim& claim);
    /// How much of all migration spaces is filled. It takes no lock.
    void note_migration_use(Bytes now);

private:
    plan::RankOnHost locate_rank();
    void begin();
    void enrol(arena::Arena& arena);
    void on_iteration(pace::Source source) override;

    const plan::Plan& plan_ = context_.plan;
    const job::Job& job_ = context_.job;
    cpu_set_t cpus_{};
    plan::RankOnHost on_host_;
    budget::Budget budget_;
    bool needs_tending_ = false;
    Bytes migration_space_ = 0;
    std::atomic<Bytes> most_migration_use_{0};

    std::span<plan::Holdings> published_;  ///< by rule
    Bytes published_migration_space_ = 0;
    Bytes published_migration_use_ = 0;
};

}  // namespace memplace::features
