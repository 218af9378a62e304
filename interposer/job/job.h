// This process's role in its job: its rank, and the shared ledgers to which it adds its counts.
#pragma once

#include <optional>
#include <string_view>

#include "interposer/job/ledger.h"
#include "interposer/job/output_path.h"

namespace memplace::job {

class Job {
public:
    /// Joins the ledgers of its ancestors, or else makes new ones and hands them down. Only for our start.
    explicit Job(const plan::Plan& plan);
    bool is_usable() const { return all_ && summarised_; }

    /// A child whose summary has another path gets a ledger of its own. Returns whether it has.
    bool after_fork_in_child();

    std::optional<plan::Rank> rank() const { return rank_; }
    /// For rules and paths, a process without a rank counts as the first.
    plan::Rank rank_or_zero() const { return rank_.value_or(0); }
    bool is_first_rank() const { return rank_or_zero() == 0; }
    /// A program that only starts the ranks. It is neither placed nor profiled.
    bool is_launcher() const { return is_launcher_; }
    std::string_view name() const { return all_.header().job.view(); }
    OutputPath expand(std::string_view pattern) const;

    /// Shared by all descendants of the first process that has us.
    const Ledger& all() const { return all_; }
    /// Shared by those of them that write the same summary. Often the same one.
    const Ledger& summarised() const { return summarised_; }
    void for_each_ledger(const auto& each) const {
        each(all_);
        if (summarised_ != all_) each(summarised_);
    }

    /// Its ledger went with the last process that had it. That is what an exec does, when no child is running.
    bool has_lost_ledger() const { return has_lost_ledger_; }
    /// For an output that cannot be written. Ends the process if the job starts with it, so that no work is lost.
    void stop_if_starting() const;
    /// Whether this process can judge the whole job at its end. One that runs as another user than its parent knows
    /// only of itself.
    bool has_last_word() const { return owns(all_) && !is_cut_off_; }

    bool owns(const Ledger& ledger) const { return ledger.header().owner == pid_; }
    /// False in a child of vfork or of a bare clone, which still has its parent's state.
    bool is_this_process() const;
    /// Whether this process says what is true of the rule in all ranks: where each is started apart, only one does.
    bool speaks_for(const plan::Rule& rule) const;

private:
    bool choose_summarised(const Ledger& inherited, bool inheritable);

    const plan::Plan& plan_;
    pid_t pid_;
    std::optional<plan::Rank> rank_;
    bool is_launcher_;
    bool has_lost_ledger_ = false;
    bool is_cut_off_ = false;
    Ledger all_;
    Ledger summarised_;
};

// These change the environment that the program, and so its children, will see. Call them only while the preload
// starts.
/// Does not use setenv, which a program may replace with one that is not ready before `main`, as bash does.
void export_variable(std::string_view name, std::string_view value);

}  // namespace memplace::job
