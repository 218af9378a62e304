// Replication as a feature. In a profile with sampled accesses it only looks for what would rule replication out.
#pragma once

#include "interposer/features/feature.h"
#include "interposer/features/profile/feature.h"
#include "profiler/format/unseen_writers.h"

namespace memplace::replica {
class Objects;
}

namespace memplace::features {

class Replication final : public Feature {
public:
    Replication(const Context& context, const Profiling& profiling) : Feature(context), profiling_(profiling) {}

    void start() override;
    void start_helpers() override;
    bool relies_on_helpers() const override;
    void before_new_thread() override;
    void in_new_thread() override;
    void after_load() override;
    void before_address_limit(Bytes limit) override;
    void after_fork_in_child(bool has_new_ledger) override;
    void finish() override;

    /// Where a mapping that the program leaves to the kernel should go, or 0.
    Address address_for_mapping(Bytes size, int protection, int flags) const;
    /// Around dlclose.
    static void while_unloading(Callback<> work);

    bool publish(const Ledger& ledger) override;
    void write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const override;
    void explain(const Ledger::Entry& entry, Callback<std::string_view> each) const override;
    std::string_view fallback_place(const Ledger::Entry& entry) const override;

private:
    bool is_profiled() const { return context_.plan.samples_access && profiling_.profile() != nullptr; }
    void report_obstacle(std::size_t rule, replica::Obstacle kind, std::string_view text) const;
    /// Why under half of the reads are steered, or under half of the data is sealed. Otherwise empty.
    static replica::OnceText::Text shortfall_of(const replica::Figures& figures);
    void report_shortfall(std::size_t rule) const;
    void record_unseen_writers() const;
    static void on_unseen_writer(format::UnseenWriter writer, std::string_view module);

    const Profiling& profiling_;
    replica::Objects* objects_ = nullptr;
    std::uint64_t summarised_revision_ = 0;
    bool is_forked_ = false;
};

}  // namespace memplace::features
