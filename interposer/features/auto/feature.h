// `place = "auto"` as a feature: its start, its part of the summary, and the learned policy.
#pragma once

#include "interposer/features/auto/hoarding.h"
#include "interposer/features/auto/journal.h"
#include "interposer/features/follow/feature.h"

namespace memplace::automatic {
class Decider;
class TierPair;
}  // namespace memplace::automatic

namespace memplace::features {

class Automatic final : public Feature {
public:
    Automatic(const Context& context, Budgets& budgets, Following& following)
        : Feature(context), budgets_(budgets), following_(following), journal_(context, budgets) {}

    /// Null unless a rule tends small blocks, and has anything to decide.
    automatic::Hoarding* hoarding() const { return hoarding_; }
    /// For a new block of a site that is replicated. Any thread may call it.
    void on_later_block(const void* block) const;

    void start() override;
    void finish() override;

    bool publish(const Ledger& ledger) override;
    void write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const override;

private:
    /// Null if the rule has one tier.
    automatic::TierPair* tiers_of(std::size_t rule) const;

    Budgets& budgets_;
    Following& following_;
    automatic::Journal journal_;
    automatic::Decider* decider_ = nullptr;
    automatic::Hoarding* hoarding_ = nullptr;
    std::size_t summarised_decisions_ = 0;
};

}  // namespace memplace::features
