// `memplace model`: the cost models. Each has a file of its own.
#include "tools/cli/commands.h"

namespace memplace::cli {

void add_model(Command& memplace) {
    Command model = memplace.subcommand("model", "Predict what a technique costs");
    add_model_collectives(model);
    add_model_migration(model);
    add_model_tally(model);
}

}  // namespace memplace::cli
