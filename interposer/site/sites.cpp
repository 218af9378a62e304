#include "interposer/site/sites.h"

#include <algorithm>

#include "interposer/os/metadata.h"
#include "policy/base/hash.h"

namespace memplace::site {
namespace {

/// Up to the first frame in libc or an OpenMP runtime that has called the program's code.
std::uint32_t identity_depth_of(const Stack& stack) {
    const auto in_runtime = [](const Frame* frame) { return frame->module.image.is_thread_runtime(); };
    const std::span frames = stack.view();
    const auto program = std::ranges::find_if_not(frames, in_runtime);
    return static_cast<std::uint32_t>(std::find_if(program, frames.end(), in_runtime) - frames.begin());
}

SiteId id_of(std::span<const Frame* const> frames) {
    Hash hash;
    for (const Frame* frame : frames) hash.add(frame->module.image.identity()).add(frame->offset());
    return SiteId{hash.value()};
}

match::Keys keys_of(const Site& site, std::size_t rule) {
    match::Keys found = 0;
    for (std::uint32_t i = 0; i < site.stack.depth; ++i) {
        const match::Keys* keys = site.stack.frames[i]->keys;
        // Else libc, which starts every thread, would be a module of every shallow site.
        const int counted = i < site.identity_depth ? ~0 : ~match::kModuleKey;
        if (keys != nullptr) found |= static_cast<match::Keys>(keys[rule] & counted);
    }
    return found;
}

}  // namespace

Sites::Sites(const plan::Plan& plan, plan::Rank rank, bool tell_apart, Range own_code)
    : plan_(plan), rank_(rank), tell_apart_(tell_apart), own_code_(own_code), frames_(plan) {
    for (const plan::Rule& rule : plan.rules) {
        if (!match::holds_rank(rule.ranks, rank) || !rule.needs_site()) continue;
        smallest_by_site_ = std::min(smallest_by_site_, rule.min_size);
        tell_apart_ |= !rule.sites.empty() || rule.lifetime != plan::Lifetime::kAny;
    }
    choose_rules(anonymous_);
    if (tell_apart_ || smallest_by_site_ != kUnlimited) buckets_ = os::create_array<os::Chain<Site>>(1U << kBucketBits);
}

const Site& Sites::walk(const Caller& caller, Finder& finder) {
    Memo::Entry& entry = finder.memo.entry_for(caller);
    entry.code = 0;  // a signal handler that allocates must not find it half written
    std::atomic_signal_fence(std::memory_order_seq_cst);
    entry.stack = caller.stack;
    entry.base = caller.base;
    entry.epoch = epoch_.load();
    Stack stack;
    const bool repeatable = finder.walker.walk(caller, own_code_, frames_, stack, entry.trace);
    const bool has_keys = std::ranges::any_of(stack.view(), [](const Frame* frame) { return frame->keys != nullptr; });
    entry.site = (tell_apart_ || has_keys) && !buckets_.empty() ? &intern(stack) : &anonymous_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (repeatable) entry.code = caller.code;
    return *entry.site;
}

const Site& Sites::intern(const Stack& stack) {
    std::uint64_t hash = 0;
    for (const Frame* frame : stack.view()) hash = std::rotl(hash, 5) + frame->code;
    os::Chain<Site>& bucket = buckets_[Hash().add(hash).value() >> (64 - kBucketBits)];
    const auto known = [&]() -> const Site* {
        for (const Site& site : bucket) {
            if (std::ranges::equal(site.stack.view(), stack.view())) return &site;
        }
        return nullptr;
    };
    if (const Site* site = known()) return *site;

    const os::Lock lock(adding_);
    if (const Site* site = known()) return *site;
    Site* site = os::create<Site>();
    if (site == nullptr) return anonymous_;
    site->stack = stack;
    site->identity_depth = identity_depth_of(stack);
    site->id = id_of(stack.view().first(site->identity_depth));
    site->profiled_lifetime = match::profiled_lifetime(plan_, site->id);
    choose_rules(*site);
    bucket.add(*site);
    return *site;
}

void Sites::choose_rules(Site& site) const {
    const auto for_each_selecting = [&](const auto& each) {
        for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
            const plan::Rule& rule = plan_.rules[index];
            if (match::holds_rank(rule.ranks, rank_) && match::selects_site(rule, keys_of(site, index), site.id))
                each(static_cast<RuleIndex>(index));
        }
    };
    std::size_t count = 0;
    for_each_selecting([&](RuleIndex) { ++count; });
    const std::span<RuleIndex> rules = os::create_array<RuleIndex>(count);
    if (rules.empty()) return;
    auto next = rules.begin();
    for_each_selecting([&](RuleIndex index) {
        *next++ = index;
        site.smallest_taken = std::min(site.smallest_taken, plan_.rules[index].min_size);
    });
    site.rules = rules;
}

}  // namespace memplace::site
