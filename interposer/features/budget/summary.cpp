// What the summary says of budgets and of the four spaces of DRAM.

#include "interposer/features/budget/feature.h"

namespace memplace::features {
namespace {

using plan::Space;

Bytes resident_on(const Ledger::Entry& entry, const NodeSet& nodes) {
    Bytes total = 0;
    for (const Node node : nodes) total += entry.resident[node];
    return total;
}

Bytes resident_beyond(const Ledger::Entry& entry, const NodeSet& nodes) {
    Bytes total = 0;
    for (Node node = 0; node < kMaxNodes && entry.matched; ++node)
        total += nodes.contains(node) ? Bytes{0} : entry.resident[node].load();
    return total;
}

Bytes resident_in_dram(const plan::Plan& plan, const Ledger::Entry& entry) {
    return plan.tiers.dram_nodes.empty() ? resident_beyond(entry, {}) : resident_on(entry, plan.tiers.dram_nodes);
}

const char* name_of(Space space) {
    return plan::kSpaceNames[static_cast<std::size_t>(space)];
}

void write_space(JsonWriter& json, const plan::Plan& plan, const Ledger& ledger, Space space) {
    Bytes size = 0;
    Bytes first_iteration = 0;
    for (std::size_t rule = 0; rule < plan.rules.size(); ++rule) {
        const plan::Tiering& tiering = plan.rules[rule].placement.tiering;
        const Ledger::Entry& entry = ledger.entry(rule);
        if (tiering.space != space) continue;
        size += tiering.has_account() ? entry.holdings.space.load() : resident_in_dram(plan, entry);
        first_iteration += entry.holdings.first_iteration;
    }
    const job::SpaceTotals& totals = ledger.header().spaces;
    json << "\n    \"" << name_of(space)
         << "\": {\"bytes\": " << (space == Space::kMigration ? totals.migration_space.load() : size);
    if (space == Space::kMigration) json << ", \"most_used_bytes\": " << totals.migration_use.load();
    if (space == Space::kTemporary) {
        json << ", \"first_iteration_bytes\": ";
        first_iteration > 0 ? json << first_iteration : json << "null";
    }
    json << '}';
}

}  // namespace

void Budgets::write(JsonWriter& json, const Ledger& ledger) const {
    const plan::Plan& plan = plan_;
    json << ",\n  \"dram_budget\": ";
    if (const Bytes limit = plan.tiers.limits.of(plan::Resource::kDram); limit == kUnlimited) {
        json << "null";
    } else {
        json << "{\"host_bytes\": " << limit << ", \"process_bytes\": " << ledger.header().spaces.dram_share.load()
             << '}';
    }
    json << ",\n  \"spaces\": {";
    for (const Space space : {Space::kMetadata, Space::kTemporary, Space::kMigration, Space::kData})
        write_space(json << (space == Space::kMetadata ? "" : ","), plan, ledger, space);
    json << "\n  }";
}

void Budgets::write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const {
    const plan::Placement& placement = plan_.rules[rule].placement;
    const Ledger::Entry& entry = ledger.entry(rule);
    const job::HoldingTotals& holdings = entry.holdings;
    // What the kernel has spilled by itself shows only in its own account.
    const Bytes by_kernel = placement.may_overflow ? resident_beyond(entry, placement.nodes) : Bytes{0};
    json << ",\n      \"space\": \"" << name_of(placement.tiering.space) << '"';
    json << ",\n      \"spilled_bytes\": " << std::max(holdings.spilled.load(), by_kernel);
    if (!placement.tiering.has_account()) return;
    json << ",\n      \"moved_out_bytes\": " << holdings.moved_out.load();
    json << ",\n      \"moved_in_bytes\": " << holdings.moved_in.load();
    json << ",\n      \"directory_bytes\": " << holdings.in_directory.load();
}

}  // namespace memplace::features
