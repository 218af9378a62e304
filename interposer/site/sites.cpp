#include "interposer/site/sites.h"

#include <algorithm>

#include "interposer/os/message.h"
#include "interposer/support/metadata.h"
#include "policy/base/hash.h"

namespace memplace::site {
namespace {

/// Recursion can make millions of stacks. Each time that this many more sites exist, new ones keep half as many frames.
constexpr std::size_t kSitesPerDepth = 50'000;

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

void join_keys(const Stack& stack, std::span<KeyWord> joined) {
    // Else libc, which starts every thread, would be a module of every shallow site.
    constexpr KeyWord kAllButModules = ~(0x0101010101010101 * KeyWord{match::kModuleKey});
    std::ranges::fill(joined, 0);
    std::uint32_t identity_depth = 0;
    for (std::uint32_t i = 0; i < stack.depth; ++i) {
        const KeyWord* keys = stack.frames[i]->keys;
        if (keys == nullptr) continue;
        if (identity_depth == 0) identity_depth = identity_depth_of(stack);
        for (KeyWord& word : joined) word |= *keys++ & (i < identity_depth ? ~KeyWord{0} : kAllButModules);
    }
}

}  // namespace

Sites::Sites(const plan::Plan& plan, plan::Rank rank, bool tell_apart, Range own_code)
    : plan_(plan), rank_(rank), tell_apart_(tell_apart), own_code_(own_code), frames_(plan) {
    for (const plan::Rule& rule : plan.rules) {
        if (!match::holds_rank(rule.ranks, rank) || !rule.needs_site()) continue;
        are_needed_ = true;
        if (rule.takes_heap()) smallest_by_site_ = std::min(smallest_by_site_, rule.min_size);
        tell_apart_ |= !rule.sites.empty() || rule.lifetime != plan::Lifetime::kAny;
    }
    choose_rules(anonymous_);
    are_needed_ |= tell_apart_;
    if (are_needed_) buckets_ = metadata::create_array<Chain<Site>>(1U << kBucketBits);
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
    entry.site = (tell_apart_ || has_keys) && !buckets_.empty() ? &site_of(stack) : &anonymous_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (repeatable) entry.code = caller.code;
    return *entry.site;
}

const Site& Sites::site_of(Stack stack) {
    std::array<KeyWord, key_words(plan::kMaxRules)> buffer;
    const std::span keys(buffer.data(), key_words(plan_.rules.size()));
    join_keys(stack, keys);
    if (!tell_apart_) stack.depth = 0;
    for (std::size_t limit = kSitesPerDepth, depth = kSiteDepth;; limit += kSitesPerDepth, depth /= 2) {
        stack.depth = std::min(stack.depth, static_cast<std::uint32_t>(depth));
        if (const Site* site = known(stack, keys)) return *site;
        if (count_.load(std::memory_order_relaxed) < limit || stack.depth == 0) return add(stack, keys);
    }
}

Chain<Site>& Sites::bucket_of(const Stack& stack, std::span<const KeyWord> keys) {
    std::uint64_t hash = 0;
    for (const Frame* frame : stack.view()) hash = hash * 0x61c88647 + frame->code;
    for (const KeyWord word : keys) hash = hash * 0x61c88647 + word;
    return buckets_[Hash().add(hash).value() >> (64 - kBucketBits)];
}

const Site* Sites::known(const Stack& stack, std::span<const KeyWord> keys) {
    for (const Site& site : bucket_of(stack, keys)) {
        if (std::ranges::equal(site.stack.view(), stack.view()) && std::equal(keys.begin(), keys.end(), site.keys))
            return &site;
    }
    return nullptr;
}

const Site& Sites::add(const Stack& stack, std::span<const KeyWord> keys) {
    const Lock lock(adding_);
    if (const Site* site = known(stack, keys)) return *site;
    Site* site = metadata::create<Site>();
    const std::span<KeyWord> kept = metadata::create_array<KeyWord>(keys.size());
    if (site == nullptr || kept.size() != keys.size()) return anonymous_;
    std::ranges::copy(keys, kept.begin());
    site->keys = kept.data();
    site->stack = stack;
    site->identity_depth = identity_depth_of(stack);
    site->id = id_of(stack.view().first(site->identity_depth));
    site->profiled_lifetime = match::profiled_lifetime(plan_, site->id);
    choose_rules(*site);
    bucket_of(stack, keys).add(*site);
    if (++count_ == kSitesPerDepth && rank_ == 0)
        os::say("there are ", kSitesPerDepth, " sites; new ones are told apart by fewer frames");
    return *site;
}

void Sites::choose_rules(Site& site) const {
    const auto for_each_selecting = [&](const auto& each) {
        for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
            const plan::Rule& rule = plan_.rules[index];
            if (rule.takes_heap() && match::holds_rank(rule.ranks, rank_) &&
                match::selects_site(rule, site.keys == nullptr ? 0 : keys_of_rule(site.keys, index), site.id))
                each(static_cast<RuleIndex>(index));
        }
    };
    std::size_t count = 0;
    for_each_selecting([&](RuleIndex) { ++count; });
    const std::span<RuleIndex> rules = metadata::create_array<RuleIndex>(count);
    if (rules.empty()) return;
    auto next = rules.begin();
    for_each_selecting([&](RuleIndex index) {
        *next++ = index;
        site.smallest_taken = std::min(site.smallest_taken, plan_.rules[index].min_size);
    });
    site.rules = rules;
}

}  // namespace memplace::site
