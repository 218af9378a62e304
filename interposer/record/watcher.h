// Follows chosen blocks from birth to death, for the profile and for rules that learn lifetimes.
// Any thread may call it, with no lock held.
#pragma once

#include "interposer/record/block_table.h"
#include "interposer/record/learner.h"
#include "interposer/record/profile.h"

namespace memplace::record {

/// What has been seen of one site's blocks.
struct History {
    /// Null until one of them is watched.
    static const History* of(const site::Site& site) {
        return static_cast<const History*>(site.history.load(std::memory_order_acquire));
    }

    os::Mutex mutex;
    Learner learner;
    const Profile* profile = nullptr;  ///< the one that `record` is in, which a forked child has left behind
    format::SiteRecord* record = nullptr;
};

class Watcher {
public:
    /// `profile` may be null.
    Watcher(Profile* profile, bool exact, Nanoseconds short_lifetime);

    bool is_usable() const { return blocks_.is_usable(); }
    Profile* profile() const { return profile_; }
    /// For a forked child. The blocks that it inherited stay out of its profile.
    void switch_to(Profile* profile) { profile_ = profile; }

    void watch(const void* block, Bytes size, const site::Site& site, float weight, bool teaches);

    [[gnu::always_inline]] bool may_watch(const void* block) const { return blocks_.may_hold(address_of(block)); }

    /// Call it before the block is freed, since its address may be used again at once. Then call one of the next two.
    std::optional<Block> detach(const void* block) { return blocks_.take(address_of(block)); }
    void count_death(const Block& block);
    void reattach(const Block& block) { blocks_.insert(block); }

private:
    BlockTable blocks_;
    Profile* profile_;
    Nanoseconds short_lifetime_;
};

}  // namespace memplace::record
