// The helper thread that does all the copying and sealing, with a descriptor table of its own.
#pragma once

#include "interposer/base/chain.h"
#include "interposer/features/replica/chunk_scanner.h"
#include "interposer/features/replica/loans.h"
#include "interposer/features/replica/mapped_files.h"
#include "interposer/features/replica/steer/steering.h"
#include "interposer/os/clock.h"

namespace memplace::replica {

/// What the sealing thread shares with the program's threads.
struct SharedState {
    /// Of the chunk at that address. Null if it is no rule's.
    ReplicatedRule* rule_of(Address address, const Chunk& chunk) const;

    const plan::Readers& readers;
    Protection& protection;
    Adoption& adoption;
    Loans& loans;
    MappedFiles& files;
    std::span<ReplicatedRule* const> replicated_rules;
    std::atomic<const char*> why_not_steered;
    std::atomic<CopySet> reachable;  ///< the copies of the CPUs on which the program's threads may run
    std::atomic<bool> is_ending{false};
    SpareMemory spare{};
    OnceText unseen_writer{};  ///< why protection has ended
};

/// The copies of the CPUs on which a thread may run; 0 is the caller.
CopySet copies_reachable_by(pid_t thread, const plan::Readers& readers);

class SealingThread {
public:
    explicit SealingThread(SharedState& shared) : shared_(shared), copy_threads_(shared.readers) {}

    /// The thread's whole life. It returns once replication is ending, or if it cannot work here.
    void run();

private:
    bool begin();
    ChunkScanner::Outlook tend_all();
    void rest(Nanoseconds interval);
    void keep_room();
    void look_for_unseen_writers();
    /// Of all files, if it is null.
    void withdraw_copies_of(const MappedFile* file);
    void tend_files();
    void follow_threads();
    void record_steering();

    SharedState& shared_;
    Catalog catalog_;
    CopyThreads copy_threads_;
    Sealer* sealer_ = nullptr;
    Chain<ChunkScanner> scanners_;
    bool has_steered_ = false;
    unsigned cpus_ = 1;  ///< on which the program's threads may run
    Nanoseconds started_at_ = os::coarse_now();
    Nanoseconds followed_at_ = 0;
    Nanoseconds recorded_at_ = 0;
    Nanoseconds process_due_ = 0;
    std::uint64_t size_of_modules_ = ~std::uint64_t{0};
    std::array<Nanoseconds, plan::kMaxCopies> reachable_at_{};
    steer::Counts recorded_;
};

}  // namespace memplace::replica
