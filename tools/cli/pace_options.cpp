#include "tools/cli/pace_options.h"

#include "policy/base/text.h"

namespace memplace::cli {

void PaceOptions::declare(Command& command) {
    command.option("--iteration", iteration, "Each call of this function starts an iteration").shown_as("FUNCTION");
    command.option("--phase", phases, "Each call of this function starts a phase; give it once for each")
        .shown_as("FUNCTION")
        .one_at_a_time();
    command.option("--stop-after", stop_after, "End the program, with status 0, after this many iterations")
        .shown_as("N");
}

void PaceOptions::apply_to(tools::Settings& settings) const {
    if (!iteration.empty()) settings.iteration = iteration;
    if (!phases.empty()) settings.phases = join(phases, ";");
    if (!stop_after.empty()) settings.stop_after = stop_after;
}

}  // namespace memplace::cli
