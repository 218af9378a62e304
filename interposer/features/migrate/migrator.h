// Runs migration in one process. A sampling timer in each of the program's threads sends observations to a planner, and
// helper threads move the pages that it chooses. A forked child has neither timers nor helpers, so its pages stay where
// they are.
#pragma once

#include <sched.h>

#include "interposer/features/migrate/mover.h"
#include "interposer/features/migrate/planner.h"
#include "interposer/job/migration_report.h"
#include "interposer/observe/sample/look_ahead.h"
#include "interposer/observe/sample/sampling.h"
#include "interposer/os/process.h"
#include "interposer/support/lock.h"
#include "interposer/support/signal_queue.h"

namespace memplace::migrate {

class Migrator final : public sample::Listener {
public:
    /// What the rest of the runtime provides. A signal handler calls the first function, and the helpers the others.
    struct Host {
        Report& report;
        unsigned ranks;             ///< on this host
        bool (*migrates)(Address);  ///< whether the address lies in the heap of a rule that migrates
        void (*note_use)(Bytes held);
        void (*note_refusal)(os::Error error);
    };

    Migrator(const plan::Migration& plan, Geometry geometry, const object::Index& objects, Host host);
    bool is_usable() const { return planner_.is_usable() && observations_.is_usable(); }

    /// Starts the first helper, which starts others as phases call for them.
    bool start();

    double share() const override { return 0; }
    void on_tick(ucontext_t& context) override;

private:
    struct Helper {
        Migrator& migrator;
        unsigned number;
        Mover mover;
        Moves moves;
        unsigned cpus_seen = 0;  ///< the size of `cpus_` when it last took them
    };

    bool add_helper();
    void work(Helper& helper);
    bool find_work(Helper& helper);
    bool read_observations();
    void meet(pid_t thread);
    void carry_out(Helper& helper);
    void publish_phases() const;
    void meter_bandwidth();

    const plan::Migration& plan_;
    Geometry geometry_;
    Host host_;
    pid_t process_ = os::process_id();
    SignalQueue<Observation> observations_{1024};
    std::atomic<bool> has_stopped_{false};
    std::atomic<Nanoseconds> last_busy_{0};
    std::atomic<unsigned> helpers_wanted_{1};
    std::atomic<unsigned> helpers_started_{0};

    Mutex mutex_;  ///< guards what follows, and the reading end of `observations_`
    Planner planner_;
    cpu_set_t program_cpus_{};
    cpu_set_t cpus_{};  ///< for the helpers
};

}  // namespace memplace::migrate
