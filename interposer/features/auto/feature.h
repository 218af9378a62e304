// `place = "auto"` as a feature: its start, its part of the summary, and the learned policy.
#pragma once

#include "interposer/features/auto/journal.h"
#include "interposer/features/follow/feature.h"

namespace memplace::automatic {
class TierPair;
}

namespace memplace::features {

class Automatic final : public Feature {
public:
    Automatic(const Context& context, Budgets& budgets, Following& following)
        : Feature(context), budgets_(budgets), following_(following), journal_(context, budgets) {}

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
    std::size_t summarised_decisions_ = 0;
};

}  // namespace memplace::features
