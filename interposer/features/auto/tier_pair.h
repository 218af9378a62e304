// The fast tier and the slow one, as one rule's heap uses them. For the helper thread alone.
#pragma once

#include "interposer/arena/arena.h"
#include "interposer/features/budget/budget.h"
#include "interposer/os/nodes.h"

namespace memplace::automatic {

/// 0 if there is none.
Address start_of_object_at(Address address);

class TierPair {
public:
    using Exchange = budget::Budget::Exchange;

    /// In which its addresses are judged and moved: small enough to split an object that is hot in part, and large
    /// enough to gather samples soon.
    virtual Bytes unit() const = 0;
    virtual const NodeSet& fast_nodes() const = 0;
    virtual bool is_into_hbm() const { return false; }
    virtual Address object_at(Address address) const { return start_of_object_at(address); }
    /// Whether the fast tier has room for a unit that nothing else will fill.
    virtual bool has_room() { return false; }
    /// Calls `each` with the runs of addresses that lie in the fast tier, or with those in the slow one.
    virtual void for_each_run(bool in_fast_tier, Callback<Range> each) = 0;
    /// Brings some of `hot` to the fast tier, in place of as much of `cold`. That is empty if there is room.
    virtual Exchange exchange(Range hot, Range cold) = 0;

protected:
    ~TierPair() = default;
};

/// For a rule with a share of HBM or of a budget. The budget keeps the accounts, so the share is never exceeded.
class BudgetedTiers final : public TierPair {
public:
    BudgetedTiers(budget::Budget& budget, budget::Account& account) : budget_(budget), account_(account) {}

    Bytes unit() const override;
    const NodeSet& fast_nodes() const override { return account_.tiering.levels[0].nodes; }
    bool is_into_hbm() const override { return account_.resource_of(0) == plan::Resource::kHbm; }
    void for_each_run(bool in_fast_tier, Callback<Range> each) override {
        budget_.for_each_run(account_, in_fast_tier, each);
    }
    Exchange exchange(Range hot, Range cold) override { return budget_.exchange(account_, hot, cold); }

private:
    budget::Budget& budget_;
    budget::Account& account_;
};

/// For a rule without one, whose pages the kernel has put in the slow tier because DRAM was full.
class OverflowedTiers final : public TierPair {
public:
    OverflowedTiers(const plan::Tiers& tiers, const arena::Arena& arena, const NodeSet& slow_nodes)
        : tiers_(tiers), arena_(arena), slow_{plan::Binding::kPrefer, plan::Resource::kNone, slow_nodes} {}

    Bytes unit() const override { return 2 * kMiB; }
    const NodeSet& fast_nodes() const override { return tiers_.dram_nodes; }
    bool has_room() override;
    void for_each_run(bool in_fast_tier, Callback<Range> each) override;
    Exchange exchange(Range hot, Range cold) override;

private:
    const plan::Tiers& tiers_;
    const arena::Arena& arena_;
    plan::Level slow_;
    os::Mover mover_;
};

}  // namespace memplace::automatic
