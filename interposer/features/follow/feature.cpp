#include "interposer/features/follow/feature.h"

#include "interposer/features/follow/follower.h"
#include "policy/base/hash.h"

namespace memplace::features {

follow::Follower* Following::enlist(std::size_t rule) {
    object::Index* objects = object::Index::of_process();
    if (follower_ == nullptr) {
        auto* follower = objects == nullptr ? nullptr : metadata::create<follow::Follower>(context_, *objects);
        const bool has_memory = follower != nullptr && follower->is_usable();
        if (!has_memory || sample::listen(follower->observer()) != nullptr) {
            context_.reporter.note_trouble(rule, arena::Trouble::kNotFollowed, has_memory ? 0 : ENOMEM);
            return nullptr;
        }
        follower_ = follower;
    }
    context_.arenas[rule]->index_in(*objects);
    return follower_;
}

void Following::start() {
    for (std::size_t rule = 0; rule < context_.arenas.size(); ++rule) {
        const plan::Placement& placement = context_.plan.rules[rule].placement;
        if (placement.follows && !placement.decides && context_.arenas[rule] != nullptr && enlist(rule) != nullptr)
            start_early();
    }
}

void Following::start_helpers() {
    may_start_helper_ = true;
    if (starts_early_) start_helper();
}

void Following::before_new_thread() {
    if (follower_ == nullptr) return;
    follower_->expect_change();
    may_start_helper_ ? start_helper() : start_early();
}

void Following::start_helper() const {
    if (follower_ == nullptr || follower_->start()) return;
    for (std::size_t rule = 0; rule < context_.arenas.size(); ++rule) {
        if (context_.plan.rules[rule].placement.follows && context_.arenas[rule] != nullptr)
            context_.reporter.note_trouble(rule, arena::Trouble::kNotFollowed, EAGAIN);
    }
}

bool Following::publish(const Ledger& ledger) {
    if (context_.plan.following.homes.empty()) return false;
    Hash state;
    for (std::size_t rule = 0; rule < context_.plan.rules.size(); ++rule) {
        const job::FollowFigures& figures = ledger.entry(rule).following;
        state.add(figures.moved.load())
            .add(figures.refused.load())
            .add(50 * figures.local_samples / (figures.samples + 1));
    }
    return std::exchange(summarised_state_, state.value()) != state.value();
}

void Following::write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const {
    if (!context_.plan.rules[rule].placement.follows) return;
    const job::FollowFigures& figures = ledger.entry(rule).following;
    json << ",\n      \"moved_bytes\": " << figures.moved.load();
    json << ",\n      \"refused_bytes\": " << figures.refused.load();
    json << ",\n      \"local_share\": ";
    const std::uint32_t samples = figures.samples;
    samples == 0 ? json << "null"
                 : json << Decimal{1000 * std::min(figures.local_samples.load(), samples) / samples, 1000};
}

}  // namespace memplace::features
