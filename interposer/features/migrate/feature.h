// Migration as a feature: its start, its part of the DRAM budget and its part of the summary.
#pragma once

#include "interposer/features/budget/feature.h"
#include "interposer/features/feature.h"

namespace memplace::migrate {
class Migrator;
}

namespace memplace::features {

class Migration final : public Feature {
public:
    Migration(const Context& context, Budgets& budgets) : Feature(context), budgets_(budgets) {}

    void start() override;
    void start_helpers() override;
    bool relies_on_helpers() const override { return migrator_ != nullptr; }
    void write(JsonWriter& json, const Ledger& ledger) const override;

private:
    bool migrates(Address address) const;
    void note_use(Bytes held);
    void note_trouble(arena::Trouble trouble, os::Error error) const;

    Budgets& budgets_;
    migrate::Migrator* migrator_ = nullptr;
};

}  // namespace memplace::features
