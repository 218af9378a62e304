// The state of one replicating rule that all threads share. Any thread may use it.
#pragma once

#include <atomic>
#include <span>

#include "interposer/features/replica/arrangement.h"
#include "interposer/features/replica/chunk.h"
#include "interposer/job/replica_figures.h"
#include "policy/plan/plan.h"

namespace memplace::replica {

struct ReplicatedRule {
    ReplicatedRule(const plan::Rule& planned, std::size_t number, Range addresses)
        : rule(planned), index(number), lane(addresses), top(addresses.begin) {}

    std::span<const plan::CopyHome> homes() const {
        return {rule.replication.homes.begin(), rule.replication.homes.size()};
    }
    /// Whether only the objects are replicated for which requests.h is asked.
    bool is_on_request() const { return !rule.placement.replicate; }
    bool is_bound() const {
        return is_on_request() ? homes().front().best != homes().back().best : rule.placement.is_bound();
    }
    bool wants_huge_pages() const { return rule.placement.wants_transparent_huge_pages(); }
    bool wants(const Chunk& chunk) const { return !is_on_request() || chunk.is_requested; }
    /// The copies to make, if threads may run on the CPUs of `reachable`.
    CopySet wanted(CopySet reachable) const {
        return rule.replication.forced ? ~CopySet{0} >> (plan::kMaxCopies - homes().size()) : reachable;
    }
    Figures& figures() const { return *current_figures.load(); }

    /// The moment that `seal_at` names has come. Safe in a signal handler.
    void signal() {
        if (!may_seal.load(std::memory_order_relaxed)) may_seal = true;
    }

    /// Only the first text of each kind is kept.
    void note(Obstacle kind, const auto&... parts) {
        OnceText::Text text;
        (text << ... << parts);
        obstacles[static_cast<std::size_t>(kind)].set(text.view());
        if (figures().obstacles[static_cast<std::size_t>(kind)].set(text.view())) ++figures().revision;
    }

    const plan::Rule& rule;
    const std::size_t index;
    const Range lane;          ///< its heap's addresses
    std::atomic<Address> top;  ///< no block has ever reached beyond
    std::atomic<bool> has_writable_data{false};
    std::atomic<bool> has_read_only_data{false};
    std::atomic<bool> may_seal{!rule.replication.waits_for_signal()};
    std::atomic<CopySet> counted_shadows{0};  ///< one for each copy that the original addresses do not show
    std::atomic<Figures*> current_figures{nullptr};
    std::array<OnceText, kObstacles> obstacles{};  ///< of this process
    std::array<std::atomic<bool>, kObstacles> reported{};
};

}  // namespace memplace::replica
