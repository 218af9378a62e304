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
    bool bind(Range range) override;
    void on_taken(Range range) override;
    void on_returned(Range range) override { shared_.protection.give_back(range); }
    void on_leaving(Range range) override {
        shared_.protection.withdraw_request(range);
        shared_.protection.pin(range);  // or a new request might protect it before the pages have moved
    }
    bool discard(Range range) override { return shared_.protection.discard(range); }
    bool holds(Address mapping) const override;

    /// As the heap prepares its own mappings.
    void prepare(Range fresh, bool is_dense);
    /// `address` is the one that the chunk has for what was read.
    void count(const steer::Read& read, Address address, const Chunk& chunk) const;

private:
    SharedState& shared_;
    void (*on_use_)(Bytes);
    std::atomic<Bytes> claimed_{0};
};

}  // namespace memplace::replica
