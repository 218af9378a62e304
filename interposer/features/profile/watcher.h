// Tracks chosen blocks from malloc to free, for the profile and for rules that learn lifetimes. Any thread may call it,
// with no lock held.
#pragma once

#include "interposer/features/profile/learner.h"
#include "interposer/features/profile/object_recorder.h"
#include "interposer/features/profile/site_counts.h"
#include "interposer/features/profile/stages.h"

namespace memplace::record {

/// What has been seen of one site's blocks.
struct History {
    /// Null until one of them is watched.
    static const History* of(const site::Site& site) {
        return static_cast<const History*>(site.history.load(std::memory_order_acquire));
    }

    Mutex mutex;
    Learner learner;
    SiteCounts* site_counts = nullptr;  ///< in a forked child, they may still be its parent's
};

class Watcher final : public pace::Listener {
public:
    /// `profile` may be null.
    Watcher(Profile* profile, bool exact, Nanoseconds short_lifetime);

    bool is_usable() const { return blocks_.is_usable(); }
    Profile* profile() const { return profile_; }
    /// Both are null without a profile.
    const Stages* stages() const { return stages_; }
    Inspector* inspector() const { return inspector_; }
    /// For a forked child. The blocks that it inherited stay out of its profile.
    void switch_to(Profile* profile);
    /// Recorded blocks are entered there from now on.
    void index_in(object::Index& objects) { objects_ = &objects; }

    void watch(const void* block, Bytes size, const site::Site& site, float weight, bool teaches,
               plan::Source source = plan::Source::kHeap);
    /// For a mapping that is watched as one block, of which a part is about to go. It is in object_recorder.cpp.
    void split(Range first, Range second);

    [[gnu::always_inline]] bool may_watch(const void* block) const { return blocks_.may_hold(address_of(block)); }

    /// Call it before the block is freed, since its address may be used again at once. Then call one of the next two.
    std::optional<Block> detach(const void* block);
    void count_death(const Block& block);
    void reattach(const Block& block) { blocks_.insert(block); }
    /// Both steps, for a block that is certain to be freed.
    void before_release(const void* block) {
        if (const auto watched = detach(block)) count_death(*watched);
    }

    void on_iteration(pace::Source source) override;
    void on_phase(pace::Phase ended, pace::Source source) override;

    /// Completes the profile. It takes no lock, so it is safe in a signal handler.
    void finish();

private:
    bool is_recorded(const Block& block) const;
    /// The longest life that would be short, for a block that died now.
    Nanoseconds short_life_at(Nanoseconds now) const;
    void note_event(const Block& block, bool is_death, Nanoseconds now);
    void survey_if_due(Nanoseconds now);

    BlockTable blocks_;
    Profile* profile_ = nullptr;
    Stages* stages_ = nullptr;
    Inspector* inspector_ = nullptr;
    ObjectRecorder* recorder_ = nullptr;  ///< null without a profile
    object::Index* objects_ = nullptr;
    Nanoseconds short_lifetime_;
    std::atomic<Nanoseconds> next_survey_{0};
};

}  // namespace memplace::record
