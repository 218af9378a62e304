// Following as a feature: its start, and its part of the summary. `auto` builds on it.
#pragma once

#include "interposer/features/feature.h"

namespace memplace::follow {
class Follower;
}

namespace memplace::features {

class Following final : public Feature {
public:
    using Feature::Feature;

    /// Has the rule's objects sampled from the start of the helper on. Null, after a report, if that is impossible.
    /// Only for our start.
    follow::Follower* enlist(std::size_t rule);
    /// Starts the helper as soon as that is safe. Otherwise it starts with the program's first thread.
    void start_early() { starts_early_ = true; }

    void start() override;
    void start_helpers() override;
    bool relies_on_helpers() const override { return follower_ != nullptr; }
    void before_new_thread() override;
    void after_fork_in_child(bool /*has_new_ledger*/) override { follower_ = nullptr; }

    bool publish(const Ledger& ledger) override;
    void write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const override;

private:
    void start_helper() const;

    follow::Follower* follower_ = nullptr;
    bool starts_early_ = false;
    bool may_start_helper_ = false;
    std::uint64_t summarised_state_ = 0;
};

}  // namespace memplace::features
