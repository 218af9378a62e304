#include "interposer/features/migrate/feature.h"

#include <unistd.h>

#include "interposer/features/migrate/migrator.h"
#include "interposer/os/memory.h"
#include "interposer/os/metadata.h"
#include "interposer/runtime/runtime.h"
#include "policy/plan/shares.h"

namespace memplace::runtime {
namespace {

using arena::Trouble;
using Claim = plan::Migration::Claim;

void note_migration_trouble(const Runtime& runtime, Trouble trouble, os::Error error) {
    for (const Claim& claim : runtime.plan.migration.claims) {
        if (runtime.arenas[claim.rule] != nullptr) runtime.reporter.note_trouble(claim.rule, trouble, error);
    }
}

migrate::Migrator::Host host_of(const Runtime& runtime) {
    return {
        .report = runtime.job.summarised().header().migration,
        .ranks = plan::ranks_on_host(plan::Environment(environ)).value_or(1),
        .note_use =
            [](Bytes held) {
                Runtime& own = *fast_path.runtime;
                if (own.plan.migration.is_into_dram) own.tiers.note_migration_use(held);
                ++own.job.summarised().header().revision;
            },
        .note_refusal = [](os::Error error) { note_migration_trouble(*fast_path.runtime, Trouble::kMovesRefused, error); }};
}

os::Decimal decimal(double number) {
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

void prepare_migration(Runtime& runtime) {
    const plan::Migration& plan = runtime.plan.migration;
    const std::span<arena::Arena*> arenas = os::create_array<arena::Arena*>(plan.claims.size());
    std::size_t count = 0;
    Bytes space = 0;
    Bytes page = os::page_size();
    for (const Claim& claim : plan.claims) {
        if (runtime.arenas[claim.rule] == nullptr || arenas.empty()) continue;
        arenas[count++] = runtime.arenas[claim.rule];
        space += runtime.tiers.reserve_migration_space(claim);
        if (runtime.plan.rules[claim.rule].placement.huge_pages != plan::HugePages::kNever) page = os::huge_page_size();
    }
    if (count == 0) return;
    if (space < std::max(plan::kSmallestMigrationSpace, 2 * page))
        return note_migration_trouble(runtime, Trouble::kNoMigrationSpace, 0);

    const auto geometry = migrate::Geometry::of(space, page);
    auto* migrator = os::create<migrate::Migrator>(plan, geometry, arenas.first(count), host_of(runtime));
    if (migrator == nullptr || !migrator->is_usable())
        return note_migration_trouble(runtime, Trouble::kNotFollowed, ENOMEM);
    if (sample::listen(*migrator) != nullptr) return note_migration_trouble(runtime, Trouble::kNotFollowed, 0);
    runtime.migrator = migrator;
}

void start_migration(Runtime& runtime) {
    if (runtime.migrator != nullptr && !runtime.migrator->start())
        note_migration_trouble(runtime, Trouble::kNotFollowed, EAGAIN);
}

void write_migration(JsonWriter& json, const migrate::Report& report) {
    json << "{\"space_bytes\": " << report.space.load() << ", \"brought_bytes\": " << report.brought.load();
    json << ", \"returned_bytes\": " << report.returned.load() << ", \"refused_bytes\": " << report.refused.load();
    json << ", \"phases\": [";
    std::string_view separator;
    for (const migrate::PhaseReport& phase : report.phases) {
        if (phase.used > 0) write_migration_phase(json << std::exchange(separator, ",") << "\n    ", phase);
    }
    json << "]}";
}

}  // namespace memplace::runtime
