// Joins migration to the rest of the runtime: its start, its part of the DRAM budget and its part of the summary.
#pragma once

#include "interposer/job/migration_report.h"
#include "interposer/summary/json_writer.h"

namespace memplace::migrate {
class Migrator;
}

namespace memplace::runtime {

struct Runtime;

/// For our start, once the arenas exist and before the program has threads.
void prepare_migration(Runtime& runtime);
/// Starts the helpers, if a rule migrates.
void start_migration(Runtime& runtime);

void write_migration(JsonWriter& json, const migrate::Report& report);

}  // namespace memplace::runtime
