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

    /// `for_adoption` is the end of `range`.
    Replicas(const plan::Plan& plan, const Host& host, Range range, Range for_adoption,
             std::span<const Address> distances, const char* why_not_steered);

    // A process gets no helper until a rule takes a block or the program starts a thread: a launcher may need to stay
    // single-threaded, as for unshare. So malloc starts one only in a process without other threads. With them it could
    // deadlock, if it is called within dl_iterate_phdr while another thread is in dlopen.

    /// For our constructor. No helper starts sooner.
    void allow_helpers();
    /// Before the program starts a thread.
    void before_new_thread();
    /// For a helper that has asked for an object to be replicated.
    void begin_work();
    /// A rule has taken so many more bytes.
    void note_use(Bytes size);

    /// Null unless the rule replicates.
    RuleProtector* protector_of(std::size_t rule) const;
    Protection& protection() { return protection_; }
    Adoption& adoption() { return adoption_; }
    Loans& loans() { return loans_; }
    MappedFiles& files() { return files_; }

    /// Calls `each` with the addresses that chunks have for any range of the program's.
    void for_each_protected_part(Range range, Callback<Range> each) const;
    /// The same for one address, or 0.
    Address protected_address(Address address) const;

    std::span<ReplicatedRule* const> replicated_rules() const { return shared_.replicated_rules; }

    /// Whether a helper has begun to protect memory, or is about to.
    bool is_at_work() const { return has_work_.is_open(); }
    /// Opens for good all memory that the writer concerns. Safe in a signal handler.
    void yield_to(format::UnseenWriter writer, std::string_view module);

    /// Reports those that are new. A helper does that too, a few times a second.
    void report_obstacles();

    /// Keeps the static data of all libraries open during `work`, in which any of them may be unloaded.
    void while_unloading(Callback<> work);

    /// The child keeps what is sealed. It gets helpers of its own once it has allocated some tables.
    void after_fork_in_child();

private:
    void prepare(Range fresh, Address address, bool is_dense) override;
    void on_sealed_written(Address address) override;
    void for_each_chunk_in_use(Callback<Address, Chunk&> each) override;
    RuleProtector* protector_at(Address address) const;
    static steer::Memory memory_at(Address address);
    static void on_read(const steer::Read& read);
    void end_copies_of_files();
    void start_supervisor();
    void supervise();

    static inline constinit Replicas* instance_ = nullptr;

    Host host_;
    Protection protection_;
    Adoption adoption_;
    Loans loans_{protection_};
    MappedFiles files_;
    SharedState shared_;
    std::atomic<Bytes> used_{0};
    std::atomic<Bytes> helpers_from_{kUnlimited};
    std::atomic<bool> has_threads_{false};
    std::atomic<bool> has_supervisor_{false};
    os::Latch has_work_;
    std::atomic<pid_t> sealing_thread_id_{0};
};

}  // namespace memplace::replica
