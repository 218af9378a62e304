// Scans one rule's chunks in rounds. It write-protects those that may no longer be written, has them sealed once no
// write has come for long enough, and keeps the rule's figures. Only the sealing thread uses it.
#pragma once

#include "interposer/features/replica/adoption.h"
#include "interposer/features/replica/sealer.h"
#include "interposer/features/replica/spare_memory.h"

namespace memplace::replica {

class ChunkScanner {
public:
    /// What holds for the whole process at the moment.
    struct Conditions {
        CopySet reachable;            ///< the copies of the CPUs on which threads may run
        const char* why_not_steered;  ///< or null
        bool has_peers;
        bool loads_meet_unsealed_parts;
    };

    /// The later, the sooner the next round is due.
    enum class Outlook : std::uint8_t { kSettled, kWatching, kSealing };

    ChunkScanner(ReplicatedRule& replicated, Protection& protection, const Adoption& adoption, Catalog& catalog,
                 Sealer& sealer, const SpareMemory& spare)
        : replicated_(replicated),
          protection_(protection),
          adoption_(adoption),
          catalog_(catalog),
          sealer_(sealer),
          spare_(spare) {}

    /// Seals one batch at most.
    Outlook tend(const Conditions& conditions);
    bool has_shadows() const { return arrangement_.has_shadows(); }
    Holdings holdings() const { return holdings_; }
    /// Gives up the copies that take memory beyond the program's own.
    void make_way();

    ChunkScanner* next = nullptr;

private:
    template <typename Each>
    void for_each_chunk(const Each& each);
    void rearrange(const Conditions& conditions);
    void survey(const Conditions& conditions);
    void look_for_writes(Address address, Chunk& chunk, Account& account);
    void consider(Address address, Chunk& chunk, Account& account, bool eager);
    void alias(Address address, Chunk& chunk, Account& account);
    std::size_t batch_size() const;
    void seal_ready();
    void count_holdings();
    bool takes_extra_memory() const { return has_shadows() || pending_of_files_ > 0 || holdings_.extra > 0; }
    bool fits(const Place& place);
    bool files_fit(const Place& place);
    void pause(os::Error error);
    void record();

    ReplicatedRule& replicated_;
    Protection& protection_;
    const Adoption& adoption_;
    Catalog& catalog_;
    Sealer& sealer_;
    const SpareMemory& spare_;

    Situation situation_;
    Situation arranged_for_;
    Arrangement arrangement_;
    std::uint32_t version_ = 0;
    bool is_rushed_ = replicated_.rule.replication.waits_for_signal();  ///< the signal stands in for the first quiet
    Nanoseconds paused_until_ = 0;
    Nanoseconds gathering_since_ = 0;  ///< when the first chunk of the next batch was ready

    // From the last survey.
    std::array<Address, kMostSlots> ready_{};
    std::size_t ready_count_ = 0;
    std::size_t watched_count_ = 0;  ///< and others that await sealing
    std::size_t chunk_count_ = 0;
    std::size_t sealed_count_ = 0;
    Bytes pending_ = 0;  ///< that will probably be sealed
    Bytes pending_of_files_ = 0;
    std::size_t aliased_count_ = 0;
    Bytes unsealable_ = 0;
    Holdings holdings_;

    bool has_changed_ = false;
    std::uint32_t recorded_version_ = 0;
    Amounts<Bytes> recorded_{};
};

}  // namespace memplace::replica
