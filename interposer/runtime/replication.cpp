#include "interposer/runtime/replication.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "interposer/os/message.h"
#include "interposer/replica/replicas.h"
#include "interposer/runtime/runtime.h"
#include "policy/plan/variables.h"

namespace memplace::runtime {
namespace {

using replica::Obstacle;
using replica::Replicas;

constinit Runtime* replicating = nullptr;
constinit std::array<Range, 2> system_code{};
constinit std::uint64_t summarised_revision = 0;
constinit std::atomic<bool> is_finishing{false};

void report_obstacle(std::size_t rule, Obstacle kind, std::string_view text) {
    const Job& job = replicating->job;
    const plan::Rule& planned = replicating->plan.rules[rule];
    const bool is_news = !job.all().entry(rule).replicas.said[static_cast<std::size_t>(kind)].exchange(true);
    const bool hits_all_ranks = kind == Obstacle::kNoSteering || kind == Obstacle::kNoSignal;
    const bool is_fatal = replicating->plan.strict && !is_finishing;
    if (is_fatal || (is_news && (!hits_all_ranks || job.speaks_for(planned))))
        os::say("rule \"", planned.name.view(), "\": ", text, is_fatal ? "; stopping, as --strict asks" : "");
    if (is_fatal) os::exit_now(plan::kExitOwnFailure);
}

Range extent_of(Address code) {
    return os::find_loaded(code).value_or(os::LoadedObject{}).extent();
}

}  // namespace

void start_replication(Runtime& runtime) {
    if (runtime.plan.readers.copies == 0) return;
    replicating = &runtime;
    const Replicas* replicas =
        Replicas::start(runtime.plan, {.applies = [](std::size_t rule) { return replicating->arenas[rule] != nullptr; },
                                       .figures_of = [](std::size_t rule) -> replica::Figures& {
                                           return replicating->job.summarised().entry(rule).replicas;
                                       },
                                       .report = report_obstacle,
                                       .begin_helper = [] { this_thread.busy = true; }});
    if (replicas == nullptr) return;
    system_code = {extent_of(address_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"))), extent_of(getauxval(AT_BASE))};
    for (std::size_t rule = 0; rule < runtime.arenas.size(); ++rule) {
        if (replica::RuleWarden* warden = replicas->warden_of(rule)) runtime.arenas[rule]->set_warden(*warden);
    }
}

bool may_replicate_for(Address caller) {
    return std::ranges::none_of(system_code, [&](Range code) { return code.contains(caller); });
}

bool has_replication_news() {
    if (replicating == nullptr) return false;
    std::uint64_t revision = 0;
    for (std::size_t rule = 0; rule < replicating->plan.rules.size(); ++rule)
        revision += replicating->job.summarised().entry(rule).replicas.revision;
    return std::exchange(summarised_revision, revision) != revision;
}

void finish_replication() {
    is_finishing = true;
    if (Replicas* replicas = Replicas::instance()) replicas->report_obstacles();
}

void replication_after_fork_in_child() {
    if (Replicas* replicas = Replicas::instance()) replicas->after_fork_in_child();
}

}  // namespace memplace::runtime
