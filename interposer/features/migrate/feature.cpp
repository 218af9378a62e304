#include "interposer/features/migrate/feature.h"

#include <unistd.h>

#include "interposer/features/migrate/migrator.h"
#include "interposer/os/memory.h"
#include "interposer/support/metadata.h"
#include "policy/plan/shares.h"

namespace memplace::features {
namespace {

using arena::Trouble;
using Claim = plan::Migration::Claim;

/// For the migrator's callbacks.
constinit Migration* migration = nullptr;

Decimal decimal(double number) {
    constexpr std::uint64_t kScale = 1'000'000;
    return {static_cast<std::uint64_t>(std::clamp(number, 0.0, 1e12) * kScale), kScale};
}

void write_decision(JsonWriter& json, const migrate::PhaseReport& phase) {
    const auto whole = [](double number) { return static_cast<std::uint64_t>(number); };
    json << "{\"feasible\": " << (phase.choice.feasible ? "true" : "false");
    json << ", \"binding\": \"" << model::name_of(phase.choice.binding) << '"';
    json << ", \"bandwidth_constraint\": \"" << (phase.choice.bandwidth_checked ? "checked" : "skipped") << '"';
    json << ", \"data\": " << phase.interval << ", \"compute_time\": " << decimal(phase.compute_time);
    json << ", \"copy_time\": " << decimal(phase.choice.copy_time);
    json << ", \"copy_in\": " << whole(phase.one_helper.in) << ", \"copy_out\": " << whole(phase.one_helper.out);
    if (phase.program_bandwidth > 0) json << ", \"program_bandwidth\": " << whole(phase.program_bandwidth);
    json << ", \"threads\": " << phase.max_threads << ", \"program_threads\": " << phase.program_threads << '}';
}

void write_migration_phase(JsonWriter& json, const migrate::PhaseReport& phase) {
    constexpr std::array kVerdicts{"learning", "migrating", "unpredictable", "ruled out", "not paying"};
    json << "{\"phase\": " << JsonWriter::String{phase.name.view()};
    json << ", \"state\": \"" << kVerdicts[static_cast<std::size_t>(phase.verdict)] << '"';
    json << ", \"helpers\": " << (migrate::is_served(phase.verdict) ? phase.choice.helpers : 0);
    json << ", \"foreseen\": " << decimal(phase.foreseen);
    json << ", \"used_bytes\": " << phase.used << ", \"in_time_bytes\": " << phase.in_time << ", \"model\": ";
    if (phase.compute_time > 0) {
        write_decision(json, phase);
    } else {
        json << "null";
    }
    json << '}';
}

}  // namespace

void Migration::note_trouble(Trouble trouble, os::Error error) const {
    for (const Claim& claim : context_.plan.migration.claims) {
        if (context_.arenas[claim.rule] != nullptr) context_.reporter.note_trouble(claim.rule, trouble, error);
    }
}

void Migration::note_use(Bytes held) {
    if (context_.plan.migration.is_into_dram) budgets_.note_migration_use(held);
    ++context_.job.summarised().header().revision;
}

bool Migration::migrates(Address address) const {
    return std::ranges::any_of(context_.plan.migration.claims, [&](const Claim& claim) {
        return context_.arenas[claim.rule] != nullptr && context_.arenas[claim.rule]->holds(address);
    });
}

void Migration::start() {
    const plan::Migration& plan = context_.plan.migration;
    object::Index* objects = nullptr;
    Bytes space = 0;
    Bytes page = os::page_size();
    for (const Claim& claim : plan.claims) {
        if (context_.arenas[claim.rule] == nullptr) continue;
        objects = object::Index::of_process();
        if (objects == nullptr) return note_trouble(Trouble::kNotFollowed, ENOMEM);
        context_.arenas[claim.rule]->index_in(*objects);
        space += budgets_.reserve_migration_space(claim);
        if (context_.plan.rules[claim.rule].placement.huge_pages != plan::HugePages::kNever)
            page = os::huge_page_size();
    }
    if (objects == nullptr) return;
    if (space < std::max(plan::kSmallestMigrationSpace, 2 * page)) return note_trouble(Trouble::kNoMigrationSpace, 0);

    const auto geometry = migrate::Geometry::of(space, page);
    migration = this;
    const migrate::Migrator::Host host{
        .report = context_.job.summarised().header().migration,
        .ranks = plan::ranks_on_host(plan::Environment(environ)).value_or(1),
        .migrates = [](Address address) { return migration->migrates(address); },
        .note_use = [](Bytes held) { migration->note_use(held); },
        .note_refusal = [](os::Error error) { migration->note_trouble(Trouble::kMovesRefused, error); }};
    auto* migrator = metadata::create<migrate::Migrator>(plan, geometry, *objects, host);
    if (migrator == nullptr || !migrator->is_usable()) return note_trouble(Trouble::kNotFollowed, ENOMEM);
    if (sample::listen(*migrator) != nullptr) return note_trouble(Trouble::kNotFollowed, 0);
    migrator_ = migrator;
}

void Migration::start_helpers() {
    if (migrator_ != nullptr && !migrator_->start()) note_trouble(Trouble::kNotFollowed, EAGAIN);
}

void Migration::write(JsonWriter& json, const Ledger& ledger) const {
    if (context_.plan.migration.claims.empty()) return;
    const migrate::Report& report = ledger.header().migration;
    json << ",\n  \"migration\": {\"space_bytes\": " << report.space.load()
         << ", \"brought_bytes\": " << report.brought.load();
    json << ", \"returned_bytes\": " << report.returned.load() << ", \"refused_bytes\": " << report.refused.load();
    json << ", \"phases\": [";
    std::string_view separator;
    for (const migrate::PhaseReport& phase : report.phases) {
        if (phase.used > 0) write_migration_phase(json << std::exchange(separator, ",") << "\n    ", phase);
    }
    json << "]}";
}

}  // namespace memplace::features
