// Enters sampled accesses in the profile, by site and stage.
#pragma once

#include "interposer/features/profile/access_records.h"
#include "interposer/features/profile/sharing.h"
#include "interposer/features/profile/watcher.h"
#include "interposer/observe/sample/sampling.h"
#include "interposer/observe/sample/stall_estimator.h"
#include "interposer/os/counters.h"

namespace memplace::sample {

/// Made in zeroed memory, so that its tables take only the pages that they use.
class AccessRecorder final : public Listener, public pace::Listener {
public:
    /// `watcher` has an open profile.
    explicit AccessRecorder(record::Watcher& watcher);

    /// For our start. Returns why accesses cannot be sampled, or null.
    const char* start();
    /// Any thread may call it now and then, with no lock held.
    void tend() { records_.stock_up(); }

    double share() const override { return 0.05; }
    void on_tick(ucontext_t& context) override;
    void on_burst(const Burst& burst) override;
    void on_iteration(pace::Source /*source*/) override { tend(); }

private:
    /// An access to a recorded block.
    struct Hit {
        const Access* access;
        object::Object object;
        format::AccessRecord* record;
        const record::SiteCounts* site;
        Stall* stall;
        bool is_fill;
    };
    static constexpr std::size_t kMostHits = 128;

    std::span<const Hit> find_hits(const Burst& burst);
    void count(const Hit& hit, const Burst& burst, Nanoseconds now);
    void count_sighting(const ucontext_t& context, bool has_faulted);
    void count_revisits(format::AccessRecord& record, const Visits::Visit& visit);
    void count_stalls(std::span<const Hit> hits, const Burst& burst, Nanoseconds now);
    Visits::Visit visit_of(Address address, const object::Object& block, const record::SiteCounts& site,
                           std::uint32_t thread) const;
    void count_remote(std::span<const Hit> hits, Node node);

    record::Watcher& watcher_;
    record::Profile& profile_;
    const record::Stages& stages_;
    record::Inspector& inspector_;
    pthread_t main_thread_;
    os::EventCounter cache_misses_;
    object::Index* objects_ = object::Index::of_process();

    /// Guards all that follows. A burst that finds it taken is dropped.
    std::atomic<bool> is_busy_{false};
    std::uint32_t bursts_ = 0;  ///< and sightings
    std::array<Hit, kMostHits> hits_;
    std::array<Stall, kMostHits> stalls_;
    std::array<Address, kMostHits> pages_;
    std::array<int, kMostHits> nodes_;
    AccessRecords records_;
    StallEstimator estimator_;
    Visits visits_;
    WrittenLines lines_;
};

}  // namespace memplace::sample
