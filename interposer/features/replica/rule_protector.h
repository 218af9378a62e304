// Stands between one replicating rule's heap and the protection of its pages. Any thread may call it.
#pragma once

#include "interposer/arena/protector.h"
#include "interposer/features/replica/sealing_thread.h"

namespace memplace::replica {

class RuleProtector final : public arena::Protector, public ReplicatedRule {
public:
    /// `on_use` hears of every run of pages that is taken.
    RuleProtector(const plan::Rule& planned, std::size_t number, Range addresses, SharedState& shared,
                  void (*on_use)(Bytes))
        : ReplicatedRule(planned, number, addresses), shared_(shared), on_use_(on_use) {}

    Range claim_lane(Bytes size) override;
    void bind(Range range) override;
    void on_taken(Range range) override;
    void on_returned(Range range) override { shared_.protection.give_back(range); }
    bool discard(Range range) override { return shared_.protection.discard(range); }
    bool holds(Address mapping) const override;

    /// As the heap prepares its own mappings.
    void prepare(Range fresh, bool is_dense);
    void count(const steer::Read& read) const;

private:
    SharedState& shared_;
    void (*on_use_)(Bytes);
    bool has_claimed_ = false;
};

}  // namespace memplace::replica
