// Decides what becomes of one allocation. The calling thread is Busy.
#pragma once

#include "interposer/runtime/runtime.h"

namespace memplace::runtime {

struct Decision {
    static constexpr std::size_t kNoRule = ~std::size_t{0};
    bool is_watched() const { return weight > 0 || teaches; }

    const site::Site* site = nullptr;
    std::size_t rule = kNoRule;
    float weight = 0;      ///< in the profile; 0 if it is not sampled
    bool teaches = false;  ///< a rule waits to learn its site's lifetime
};

/// The thread has used up its credit. Returns the weight of the block that did it.
float renew_credit(Runtime& runtime, Bytes size);

/// The fast path may have charged the block already, and then left the credit below zero.
[[gnu::always_inline]] inline float sample(Runtime& runtime, Bytes size) {
    if (size >= gate.sampled_below.load(std::memory_order_relaxed)) return runtime.is_profiled() ? 1 : 0;
    if (this_thread.credit >= 0) this_thread.credit -= record::cost_of(size);
    return this_thread.credit < 0 ? renew_credit(runtime, size) : 0;
}

inline plan::Lifetime lifetime_of(const site::Site& site, Decision& decision) {
    if (site.profiled_lifetime != plan::Lifetime::kAny) return site.profiled_lifetime;
    const record::History* history = record::History::of(site);
    decision.teaches = history == nullptr || history->learner.wants_more();
    return history != nullptr && history->learner.is_short_lived() ? plan::Lifetime::kShort : plan::Lifetime::kLong;
}

[[gnu::always_inline]] inline Decision decide(Runtime& runtime, ThreadState& thread, const site::Caller& caller,
                                              Bytes size, const site::Site* site) {
    Decision decision{.site = site, .weight = sample(runtime, size)};
    if (site == nullptr) {
        const bool matters = decision.weight > 0 || size >= runtime.sites.smallest_by_site();
        decision.site = matters ? &runtime.sites.find(caller, thread.finder) : &runtime.sites.anonymous();
    }
    for (const site::RuleIndex index : decision.site->rules) {
        const plan::Rule& rule = runtime.plan.rules[index];
        if (!rule.takes(size)) continue;
        if (rule.lifetime != plan::Lifetime::kAny && rule.lifetime != lifetime_of(*decision.site, decision)) continue;
        decision.rule = index;
        break;
    }
    return decision;
}

}  // namespace memplace::runtime
