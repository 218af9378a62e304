// Looks after the heaps, also while the program computes or sleeps. For that it starts a helper thread once enough is
// at stake, which runs the scavenger, the collapser and the mover of strays. Any thread of the program may call it,
// with no lock held.
//
// Where no helper can run, nothing is kept that it would have to give back.
#pragma once

#include "interposer/arena/hole_trimmer.h"
#include "interposer/arena/huge_pages.h"
#include "interposer/arena/promises.h"
#include "interposer/arena/scavenger.h"
#include "interposer/arena/strays.h"
#include "interposer/os/page_state.h"
#include "interposer/support/bare_thread.h"

namespace memplace::arena {

class Upkeep {
public:
    /// Entries may be null.
    explicit Upkeep(std::span<Arena* const> arenas);

    /// Call it now and then as the program allocates, and before a block of `about_to_idle` bytes is freed.
    void tend(Bytes about_to_idle = 0);
    /// Call it when a heap has handed out pages or taken some back.
    void after_change() {
        holes_.tend();
        call_helper_if_needed();
        promises.keep_to_limit();
    }

    /// Gives back all free pages, as for malloc_trim. Returns whether there were any.
    bool release_all();
    /// Ends the helper, for a call of the program's that it would upset or miss. It may come back later.
    void make_way();
    /// The same for good, since the program is locking itself in.
    void retire();
    void after_fork_in_child();

private:
    static bool needs_helper();
    void call_helper_if_needed() {
        const bool has_work = helper_.is_running() ? !is_alert_ && totals.at_stake() > kNegligibleIdle : needs_helper();
        if (has_work) call_helper();
    }
    void call_helper();
    void report(os::Error error) const;

    // On the helper thread.
    void run();
    Nanoseconds collapse(Nanoseconds now, std::uint64_t page_faults);
    void age(Nanoseconds now, Nanoseconds cpu_time);
    void guard_peak(Nanoseconds now);

    std::span<Arena* const> arenas_;
    Scavenger scavenger_{arenas_};
    HoleTrimmer holes_{arenas_};
    pid_t process_;

    std::atomic<bool> is_changing_helper_{false};
    std::atomic<bool> is_alert_{false};  ///< the helper is looking at the resident memory at short intervals
    std::atomic<os::Error> helpers_error_{0};
    bool is_retired_ = false;
    Nanoseconds no_helper_until_ = 0;
    BareThread helper_;

    // The helper's own.
    Collapser collapser_;
    StrayMover strays_;
    Nanoseconds first_start_ = 0;
    Nanoseconds next_look_ = 0;
    Nanoseconds alert_until_ = 0;
    Nanoseconds next_collapse_ = 0;
    std::uint64_t page_faults_seen_ = 0;
    Nanoseconds last_ageing_ = 0;
    Nanoseconds window_start_ = 0;
    Nanoseconds cpu_time_at_window_start_ = 0;
};

}  // namespace memplace::arena
