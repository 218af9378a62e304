// Chooses for each site what is done with its objects, by the function that `advise` uses, and has that carried out:
// by the follower, by replication, or by the budget. For the helper thread alone.
#pragma once

#include "interposer/features/auto/conviction.h"
#include "interposer/features/auto/journal.h"
#include "interposer/features/auto/tier_balance.h"
#include "interposer/features/auto/write_watch.h"
#include "interposer/features/follow/follower.h"
#include "interposer/support/signal_queue.h"
#include "policy/model/need.h"

namespace memplace::automatic {

class Decider final : public follow::Supervisor {
public:
    Decider(const features::Context& context, follow::Follower& follower, Journal& journal, unsigned ranks);
    bool is_usable() const;
    /// Before the helper starts.
    void balance_tiers(std::size_t rule, TierBalance& balance) { balances_[rule] = &balance; }

    /// A site that is replicated has made it. Any thread may call this one.
    void note_later_block(Address block) { later_blocks_.push(block); }

    bool see(const follow::Track& track, const follow::Sample& sample, Node node) override;
    void examine(follow::Track& track, std::span<const follow::Sample> samples) override;
    bool decide(Nanoseconds now) override;
    void enact(follow::Track& track) override;

private:
    enum class Choice : std::uint8_t { kNone, kLeave, kFollow, kInterleave, kReplicate };
    enum class Tier : std::uint8_t { kNone, kFast, kSlow };

    /// Counts of the samples that a survey has found.
    struct Findings {
        double remote;
        double irregular;
        double unsteerable;
        double written;  ///< those of objects that are being written
        double quiet;
    };
    struct SiteRecord {
        object::Object example;
        Conviction<Choice> placing;
        Conviction<Tier> tier;
        bool spans_groups;  ///< or has done
        bool is_unsettled;  ///< a choice waits for more samples
        bool has_lain_badly;
        Nanoseconds sealed_more_at;
        double time_in_use;  ///< nanoseconds of all threads
        double fast_samples;
        double slow_samples;
        Findings findings;
    };
    struct ObjectRecord {
        Nanoseconds born;  ///< of the track that it belongs to
        WriteWatch writes;
        bool is_listed;
        bool has_met_neighbours;
        Bytes sealed;
        Nanoseconds sealed_more_at;
    };

    SiteRecord& record_of(const follow::Cohort& cohort);
    ObjectRecord& record_of(const follow::Track& track);
    model::Evidence evidence_on(const follow::Cohort& cohort, const SiteRecord& site) const;
    bool choose_placing(follow::Cohort& cohort, SiteRecord& site, Nanoseconds now);
    void note_tier(const follow::Cohort& cohort, SiteRecord& site, Nanoseconds now);
    Bytes room_for_copy(Nanoseconds now);
    void request_neighbours(Nanoseconds now);
    void request_later_blocks(Nanoseconds now);
    void review_copies(Nanoseconds now);
    bool should_keep_copies(const follow::Track& track, Nanoseconds now);

    const features::Context& context_;
    follow::Follower& follower_;
    Journal& journal_;
    unsigned ranks_;
    std::span<SiteRecord> sites_;
    std::span<ObjectRecord> objects_;
    std::span<TierBalance*> balances_;  ///< by rule
    std::span<follow::Track*> copied_;
    std::size_t copied_count_ = 0;
    SignalQueue<Address> later_blocks_{4096};
    Bytes room_ = 0;
    Nanoseconds room_read_at_ = 0;
    Nanoseconds reviewed_at_ = 0;
};

}  // namespace memplace::automatic
