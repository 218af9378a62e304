#include "interposer/collectives/process/link.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <string>

#include "interposer/features/collectives/link.h"
#include "interposer/loader/restart.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

namespace memplace::collectives {
namespace {

using LinkFunction = features::CollectivesLink (*)();

LinkFunction find_main_preload() {
    void* const function = dlsym(RTLD_DEFAULT, "memplace_collectives_link");
    dlerror();
    return reinterpret_cast<LinkFunction>(function);
}

// A policy and a summary are the work of libmemplace.so.
[[gnu::constructor]] void bring_main_preload(int /*count*/, char** arguments) {
    const plan::Environment environment(environ);
    if (environment.get(plan::kPolicyVariable).empty() && environment.get(plan::kSummaryVariable).empty()) return;
    constexpr std::array kMainPreload{"libmemplace.so"};
    if (loader::preloads(kMainPreload[0]) || find_main_preload() != nullptr) return;
    loader::restart_with_preloads(arguments, kMainPreload);
    say("a policy or a summary needs libmemplace.so; add it to LD_PRELOAD");
    _exit(plan::kExitOwnFailure);
}

}  // namespace

const Link& link() {
    static const Link instance = [] {
        static Counts unreported;
        const LinkFunction ask = find_main_preload();
        const features::CollectivesLink lent = ask != nullptr ? ask() : features::CollectivesLink{};
        return lent.plan != nullptr ? Link{lent.plan->settings(), lent.counts} : Link{{}, &unreported};
    }();
    return instance;
}

void say(std::string_view text) {
    const std::string line = "memplace: " + std::string(text) + "\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

bool is_first_rank() {
    return plan::Environment(environ).is_first_rank();
}

}  // namespace memplace::collectives
