// The subcommands. Each has a file of its own, and a line in main.cpp.
#pragma once

#include "tools/cli/command.h"

namespace memplace::cli {

void add_advise(Command& memplace);
void add_check(Command& memplace);
void add_collectives(Command& memplace);
void add_collectives_tune(Command& group);
void add_complete(Command& memplace);
void add_doctor(Command& memplace);
void add_helpers(Command& memplace);
void add_manual(Command& memplace);
void add_model(Command& memplace);
void add_model_collectives(Command& model);
void add_model_migration(Command& model);
void add_model_tally(Command& model);
void add_profile(Command& memplace);
void add_report(Command& memplace);
void add_run(Command& memplace);
void add_status(Command& memplace);
void add_topology(Command& memplace);
void add_tune(Command& memplace);

}  // namespace memplace::cli
