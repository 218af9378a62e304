// Reads and sets the MEMPLACE_* variables.

#include <unistd.h>

#include <cstdlib>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"
#include "tools/plan/compile.h"
#include "tools/plan/paths.h"

namespace memplace::tools {
namespace {

std::string text_variable(const char* name) {
    return std::string(plan::Environment(environ).get(name));
}

bool flag_variable(const char* name) {
    const std::string value = lower_case(trim(text_variable(name)));
    if (value == "1" || value == "true" || value == "yes" || value == "on") return true;
    if (value.empty() || value == "0" || value == "false" || value == "no" || value == "off") return false;
    throw InputError(std::string(name) + " must be 1 or 0, not " + in_quotes(text_variable(name)));
}

void set_variable(const char* name, const std::string& value) {
    value.empty() ? unsetenv(name) : setenv(name, value.c_str(), 1);
}

}  // namespace

Settings Settings::from_environment() {
    return {.policy = text_variable(plan::kPolicyVariable),
            .profile = text_variable(plan::kProfileVariable),
            .summary = text_variable(plan::kSummaryVariable),
            .learned = text_variable(plan::kLearnedVariable),
            .ranks = text_variable(plan::kRanksVariable),
            .iteration = text_variable(plan::kIterationVariable),
            .phases = text_variable(plan::kPhasesVariable),
            .stop_after = text_variable(plan::kStopAfterVariable),
            .automatic = flag_variable(plan::kAutoVariable),
            .strict = flag_variable(plan::kStrictVariable),
            .dry_run = flag_variable(plan::kDryRunVariable),
            .verbose = flag_variable(plan::kVerboseVariable),
            .exact = flag_variable(plan::kExactVariable),
            .access = flag_variable(plan::kAccessVariable),
            .collectives = flag_variable(plan::kCollectivesVariable)};
}

void Settings::export_to_environment() const {
    set_variable(plan::kPolicyVariable, absolute_path(policy));
    set_variable(plan::kProfileVariable, output_pattern(profile));
    set_variable(plan::kSummaryVariable, output_pattern(summary));
    set_variable(plan::kLearnedVariable, output_pattern(learned));
    set_variable(plan::kAutoVariable, automatic ? "1" : "");
    set_variable(plan::kRanksVariable, ranks);
    set_variable(plan::kIterationVariable, iteration);
    set_variable(plan::kPhasesVariable, phases);
    set_variable(plan::kStopAfterVariable, stop_after);
    set_variable(plan::kAccessVariable, access ? "1" : "");
    set_variable(plan::kStrictVariable, strict ? "1" : "");
    set_variable(plan::kDryRunVariable, dry_run ? "1" : "");
    set_variable(plan::kVerboseVariable, verbose ? "1" : "");
    set_variable(plan::kExactVariable, exact ? "1" : "");
    set_variable(plan::kCollectivesVariable, collectives ? "1" : "");
}

}  // namespace memplace::tools
