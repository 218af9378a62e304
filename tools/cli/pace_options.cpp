#include "tools/cli/pace_options.h"

#include "policy/base/text.h"
#include "tools/plan/pace.h"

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
    std::vector<std::string> names;  // a pasted signature may hold the separator
    names.reserve(phases.size());
    for (const std::string& phase : phases) names.push_back(tools::function_in("--phase", phase));
    if (!names.empty()) settings.phases = join(names, ";");
    if (!stop_after.empty()) settings.stop_after = stop_after;
}

}  // namespace memplace::cli
