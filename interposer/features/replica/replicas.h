// The interface of replication to the heaps, the runtime and the guards. There is one in each process, and any thread
// may call it.
#pragma once

#include "interposer/features/replica/rule_protector.h"
#include "interposer/os/latch.h"
#include "profiler/format/unseen_writers.h"

namespace memplace::replica {

class Replicas final : Protection::Owner {
public:
    /// What the runtime adds.
    struct Host {
        bool (*applies)(std::size_t rule);
        Figures& (*figures_of)(std::size_t rule);
        /// Once for each rule and kind, from a thread that has the program's standard error.
        void (*report)(std::size_t rule, Obstacle kind, std::string_view text);
        /// First thing in each helper thread.
        void (*begin_helper)();
    };

    /// At our start, before the program has threads. Null if no rule replicates here, or after a report if none can.
    static Replicas* start(const plan::Plan& plan, const Host& host);
    /// Null until then.
    static Replicas* instance() { return instance_; }

    Replicas(const plan::Plan& plan, const Host& host, Range range, std::span<const Address> distances,
             const char* why_not_steered);

    // A process gets no helper until a rule takes a block or the program starts a thread: a launcher may need to stay
    // single-threaded, as for unshare. So malloc starts one only in a process without other threads. With them it could
    // deadlock, if it is called within dl_iterate_phdr while another thread is in dlopen.

    /// For our constructor. No helper starts sooner.
    void allow_helpers();
    /// Before the program starts a thread.
    void before_new_thread();

    /// Null unless the rule replicates.
    RuleProtector* protector_of(std::size_t rule) const;
    Protection& protection() { return protection_; }

    std::span<ReplicatedRule* const> replicated_rules() const { return shared_.replicated_rules; }

    /// Whether a helper has begun to protect memory, or is about to.
    bool is_at_work() const { return has_work_.is_open(); }
    /// Opens all memory for good. Safe in a signal handler.
    void yield_to(format::UnseenWriter writer, std::string_view module);

    /// Reports those that are new. A helper does that too, a few times a second.
    void report_obstacles();

    /// The child keeps what is sealed. It gets helpers of its own once it has allocated some tables.
    void after_fork_in_child();

private:
    void prepare(Range fresh, Address address, bool is_dense) override;
    void on_sealed_written(Address address) override;
    RuleProtector* protector_at(Address address) const;
    static void on_read(const steer::Read& read);
    void note_use(Bytes size);
    void start_supervisor();
    void supervise();

    static inline constinit Replicas* instance_ = nullptr;

    Host host_;
    Protection protection_;
    SharedState shared_;
    std::atomic<Bytes> used_{0};
    std::atomic<Bytes> helpers_from_{kUnlimited};
    std::atomic<bool> has_threads_{false};
    std::atomic<bool> has_supervisor_{false};
    os::Latch has_work_;
    std::atomic<pid_t> sealing_thread_id_{0};
};

}  // namespace memplace::replica
