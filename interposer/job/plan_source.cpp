#include "interposer/job/plan_source.h"

#include <unistd.h>

#include <algorithm>

#include "interposer/job/job.h"
#include "interposer/os/aside.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/support/metadata.h"
#include "policy/plan/encoding.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

namespace memplace::job {
namespace {

const plan::Plan* decode_plan(std::string_view text) {
    void* memory = metadata::allocate(plan::decoded_size(text.size()), alignof(plan::Plan));
    const plan::Plan* decoded = memory == nullptr ? nullptr : plan::decode(text, memory);
    const std::uint64_t origin = plan::Environment(environ).origin(os::host_name().view());
    return decoded != nullptr && decoded->origin == origin ? decoded : nullptr;
}

/// Whether these very settings have given a plan on this host, which was too large to hand down.
bool was_accepted(const plan::Environment& environment) {
    return environment.get(plan::kPlanVariable) == (Text<24>() << environment.origin(os::host_name().view())).view();
}

}  // namespace

const plan::Plan* obtain_plan() {
    const plan::Environment environment(environ);
    if (const plan::Plan* inherited = decode_plan(environment.get(plan::kPlanVariable))) return inherited;

    const os::Helper helper(std::array{"plan"}, plan::encoded_size(plan::kMaxPlanSize) + 1);
    // A job that is under way goes on unplaced, as when a child runs as a user who cannot read the policy or the
    // command.
    const bool must_stop = !was_accepted(environment) || environment.is_on(plan::kStrictVariable);
    if (helper.status() == plan::kExitOwnFailure) {  // it has said why
        if (must_stop) os::exit_now(plan::kExitOwnFailure);
        os::say(os::program_name(), " runs without placement or a profile");
        return nullptr;
    }
    if (const plan::Plan* compiled = decode_plan(helper.output())) {
        const bool fits = helper.output().size() <= plan::kMaxInheritedText;
        export_variable(plan::kPlanVariable, fits ? helper.output() : (Text<24>() << compiled->origin).view());
        return compiled;
    }
    const bool was_asked = must_stop && std::ranges::any_of(plan::kInputVariables, [&](const char* name) {
                               return !environment.get(name).empty();
                           });
    os::say(helper.status() == 0 ? "got no plan that suits this library from " : "cannot run ", os::Helper::path(),
            "; install the library and the command of one build together", was_asked ? "" : "; nothing is placed");
    if (was_asked) os::exit_now(plan::kExitOwnFailure);
    return nullptr;
}

}  // namespace memplace::job
