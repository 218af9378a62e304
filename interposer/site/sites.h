// Finds the site of a call, and keeps every site that has been seen. Any thread may call it, with its own Finder.
#pragma once

#include <atomic>

#include "interposer/site/walker.h"

namespace memplace::site {

/// One thread's share. All zeroes is a new one.
struct Finder {
    Walker walker;
    Memo memo;
};

class Sites {
public:
    /// If `tell_apart`, each stack is a site of its own even where no rule needs that.
    Sites(const plan::Plan& plan, plan::Rank rank, bool tell_apart, Range own_code);

    /// The site of any stack in which no rule finds what it asks for.
    const Site& anonymous() const { return anonymous_; }
    /// For smaller blocks no rule looks at the site, so the anonymous one will do.
    Bytes smallest_by_site() const { return smallest_by_site_; }
    /// Whether a rule or a profile looks at any site, of a block or of a mapping.
    bool are_needed() const { return are_needed_; }

    /// Null unless the memo has it. It changes nothing, so it may be called from anywhere.
    [[gnu::always_inline]] const Site* recall(const Caller& caller, const Finder& finder) const {
        return finder.memo.find(caller, epoch_.load(std::memory_order_relaxed));
    }

    const Site& find(const Caller& caller, Finder& finder) {
        const Site* site = recall(caller, finder);
        return site != nullptr ? *site : walk(caller, finder);
    }

    void after_dlclose() {
        if (frames_.forget_unloaded()) epoch_.fetch_add(1);
    }

private:
    static constexpr unsigned kBucketBits = 16;

    const Site& walk(const Caller& caller, Finder& finder);
    const Site& site_of(Stack stack);
    Chain<Site>& bucket_of(const Stack& stack, std::span<const KeyWord> keys);
    const Site* known(const Stack& stack, std::span<const KeyWord> keys);
    const Site& add(const Stack& stack, std::span<const KeyWord> keys);
    void choose_rules(Site& site) const;

    std::atomic<std::uint64_t> epoch_{1};
    Bytes smallest_by_site_ = kUnlimited;
    const plan::Plan& plan_;
    plan::Rank rank_;
    bool tell_apart_;
    bool are_needed_ = false;
    Range own_code_;
    Site anonymous_;
    Mutex adding_;
    std::atomic<std::size_t> count_{0};
    std::span<Chain<Site>> buckets_;
    Frames frames_;
};

}  // namespace memplace::site
