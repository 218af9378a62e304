#include "tools/plan/pace.h"

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/config/function_pattern.h"

namespace memplace::tools {
namespace {

std::vector<std::string> phases_in(const std::string& list) {
    std::vector<std::string> phases;
    for (const std::string& phase : split(list, ';')) {
        if (!trim(phase).empty()) phases.push_back(function_in("--phase", phase));
    }
    return phases;
}

std::uint64_t iterations_in(std::string_view text) {
    std::uint64_t count = 0;
    if (!parse_whole(text, count) || count == 0)
        throw InputError("--stop-after takes a number of iterations from 1 up, not " + in_quotes(text));
    return count;
}

}  // namespace

std::string function_in(const char* flag, const std::string& text) try {
    return config::parse_function(text);
} catch (const InputError& error) {
    throw InputError(std::string(flag) + ": " + error.what());
}

void add_pace(const Settings& settings, const config::Policy& policy, plan::Builder& builder) {
    plan::Pace& pace = builder.plan().pace;
    builder.set(pace.iteration,
                settings.iteration.empty() ? policy.iteration : function_in("--iteration", settings.iteration));
    builder.set(pace.phases, settings.phases.empty() ? policy.phases : phases_in(settings.phases));
    if (!settings.stop_after.empty()) pace.stop_after = iterations_in(trim(settings.stop_after));
}

}  // namespace memplace::tools
