#include "interposer/features/sources/feature.h"

#include <algorithm>

#include "interposer/job/strict.h"

namespace memplace::features {

void Sources::start() {
    const auto takes_more = [&](const plan::Rule& rule) {
        return rule.sources.overlaps(plan::kBeyondHeap) && match::holds_rank(rule.ranks, context_.job.rank_or_zero());
    };
    const bool is_profiled = profiling_.profile() != nullptr;
    if (!is_profiled && std::ranges::none_of(context_.plan.rules, takes_more)) return;
    if (object::Index::of_process() != nullptr) parts_ = metadata::create<Parts>(context_, is_profiled);
    if (parts_ == nullptr) return job::complain(true, "there is no memory to follow static data and mappings");
    needs_tending_ = !context_.plan.dry_run && parts_->tracker.selector.any_rule(sources::Placer::needs_tending);
    parts_->mappings.start();
    after_load();
}

void Sources::after_load() {
    if (parts_ != nullptr && parts_->tracker.selector.looks_at({plan::Source::kStatic})) parts_->modules.look_for_new();
}

void Sources::after_dlclose() const {
    if (parts_ != nullptr) parts_->modules.forget_unloaded();
}

void Sources::tend(unsigned /*round*/) {
    parts_->tracker.placer.tend(parts_->tracker.regions);
}

bool Sources::publish(const Ledger& /*ledger*/) {
    return parts_ != nullptr && parts_->tracker.take_news();
}

}  // namespace memplace::features
