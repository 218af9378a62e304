// Decides what becomes of one allocation. The calling thread is Busy.
#pragma once

#include "interposer/os/clock.h"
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

/// The block's weight in the profile.
inline float sample(const Runtime& runtime, record::Sampler& sampler, const site::Caller& caller, Bytes size) {
    if (runtime.plan.exact) return 1;  // a sampler that has not started skips nothing
    if (!sampler.started()) sampler.start(os::random_seed());
    const float weight = sampler.weigh(caller, size);
    if (weight > 0) sampler.fade(os::coarse_now());
    return weight;
}

inline plan::Lifetime lifetime_of(const site::Site& site, Decision& decision) {
    if (site.profiled_lifetime != plan::Lifetime::kAny) return site.profiled_lifetime;
    const record::History* history = record::History::of(site);
    decision.teaches = history == nullptr || history->learner.wants_more();
    return history != nullptr && history->learner.is_short_lived() ? plan::Lifetime::kShort : plan::Lifetime::kLong;
}

[[gnu::always_inline]] inline Decision decide(Runtime& runtime, ThreadState& thread, const site::Caller& caller,
                                              Bytes size, const site::Site* site) {
    Decision decision{.site = site, .weight = runtime.records ? sample(runtime, thread.sampler, caller, size) : 0};
    if (site == nullptr) {
        const bool matters = decision.weight > 0 || size >= runtime.sites.smallest_by_site();
        decision.site = matters ? &runtime.sites.find(caller, thread.finder) : &runtime.sites.anonymous();
    }
    for (const site::RuleIndex index : decision.site->rules) {
        const plan::Rule& rule = runtime.plan.rules[index];
        if (!rule.takes(size) || (rule.skips_system_blocks && runtime.is_system_code(caller.code))) continue;
        if (rule.lifetime != plan::Lifetime::kAny && rule.lifetime != lifetime_of(*decision.site, decision)) continue;
        decision.rule = index;
        break;
    }
    return decision;
}

}  // namespace memplace::runtime
