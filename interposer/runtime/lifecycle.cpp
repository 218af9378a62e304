#include "interposer/runtime/lifecycle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "interposer/observe/pace/entries.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/message.h"
#include "interposer/runtime/allocator_entries.h"
#include "interposer/job/handover.h"
#include "interposer/runtime/malloc_control.h"
#include "interposer/runtime/next.h"
#include "interposer/features/iterations/feature.h"
#include "interposer/job/plan_source.h"
#include "interposer/features/profile/feature.h"
#include "interposer/runtime/program_calls.h"
#include "interposer/features/replica/feature.h"
#include "interposer/runtime/runtime.h"
#include "interposer/site/unwinder.h"
#include "policy/plan/variables.h"

namespace memplace::runtime {
namespace {

enum class Progress : std::uint8_t { kNotStarted, kStarting, kStarted };
constinit std::atomic<Progress> progress{Progress::kNotStarted};
/// Also in a launcher, which has nothing to place but may have the last word on its ranks.
constinit Runtime* instance = nullptr;

/// An output that cannot be written stops a job at its start. Later it must not kill one of the job's processes.
void stop_if_first(const Runtime& runtime) {
    if (runtime.job.is_start()) os::exit_now(plan::kExitOwnFailure);
}

/// Whether calls to malloc come to us at all: the executable, or a library that is preloaded first, may keep them.
bool malloc_reaches_us() {
    auto* const first_malloc = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_DEFAULT, "malloc"));
    auto* const first_free = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "free"));
    this_thread.was_nested = false;
    first_free(first_malloc(1));
    return this_thread.was_nested;
}

void prepare_sites(Runtime& runtime) {
    const char* failure = site::load_unwinder();
    if (failure == nullptr) return;
    if (runtime.records) os::say("sites will have one frame only, since libunwind cannot be loaded: ", failure);
    for (std::size_t rule = 0; rule < runtime.plan.rules.size(); ++rule) {
        if (runtime.plan.rules[rule].needs_site()) runtime.reporter.note_trouble(rule, arena::Trouble::kNoUnwinder, 0);
    }
}

void prepare_rules(Runtime& runtime) {
    const auto on_trouble = [](std::size_t rule, arena::Trouble trouble, os::Error error) {
        instance->reporter.note_trouble(rule, trouble, error);
    };
    bool learns = false;
    for (std::size_t index = 0; index < runtime.arenas.size(); ++index) {
        const plan::Rule& rule = runtime.plan.rules[index];
        if (!match::holds_rank(rule.ranks, runtime.job.rank_or_zero())) continue;
        runtime.smallest_taken = std::min(runtime.smallest_taken, rule.min_size);
        learns |= rule.lifetime != plan::Lifetime::kAny;
        if (runtime.plan.dry_run || rule.placement.leaves_alone()) continue;
        runtime.arenas[index] = os::create<arena::Arena>(rule.placement, index, on_trouble);
        if (runtime.arenas[index] != nullptr) runtime.tiers.enrol(*runtime.arenas[index]);
    }

    record::Profile* profile = new_profile(runtime.plan, runtime.job);
    if (profile != nullptr && !profile->open()) stop_if_first(runtime);
    if (profile == nullptr && !learns) return;
    auto* watcher = os::create<record::Watcher>(profile, runtime.plan.exact, runtime.plan.short_lifetime);
    if (watcher == nullptr || !watcher->is_usable())
        return os::say("there is no memory to watch blocks, for a profile or for lifetimes");
    runtime.watcher = watcher;
    runtime.records = profile != nullptr;
    arena::PageMap::widen({1, ~Address{0}});  // any block may be watched, so no free may take the fast path
}

void stand_aside() {
    fast_path.runtime = nullptr;
    fast_path.passes_below = kUnlimited;
}

void before_fork() {
    before_program_fork();
    os::before_fork();
}

void after_fork_in_child() {
    signals::after_fork_in_child();
    if (!os::after_fork_in_child()) {
        // Placed blocks stay valid, and are never freed.
        if (instance != nullptr && (instance->records || !instance->plan.policy_path.empty())) {
            os::say("a forked child gets no placement or profile, since another thread was allocating at the fork");
        }
        stand_aside();
        instance = nullptr;
        this_thread.state = nullptr;
    }
    if (instance == nullptr) return;
    const Busy busy;
    instance->threads.after_fork_in_child();
    instance->upkeep.after_fork_in_child();
    instance->monitor.after_fork_in_child();
    instance->reporter.after_fork_in_child(instance->job.after_fork_in_child());
    replication_after_fork_in_child();
    instance->accesses = nullptr;
    if (instance->records) instance->watcher->switch_to(new_profile(instance->plan, instance->job));
}

void set_up() {
    look_up_next();
    if (os::is_privileged()) return;
    os::remember_standard_error();
    os::prepare_loader_queries();
    os::Helper::locate();
    notice_mpi_preloads();
    const plan::Plan* plan = obtain_plan();
    Runtime* runtime = plan == nullptr ? nullptr : os::create<Runtime>(*plan);
    if (plan != nullptr && (runtime == nullptr || !runtime->job.is_usable())) {
        os::say("there is no memory for our own records, so nothing is placed or profiled");
        if (plan->strict) os::exit_now(plan::kExitOwnFailure);
        return;
    }
    if (runtime == nullptr) return;
    instance = runtime;
    watch_handovers(runtime->job, *plan);
    runtime->tiers.load_libraries();
    read_malloc_settings();
    pthread_atfork(before_fork, os::after_fork_in_parent, after_fork_in_child);
    if (!runtime->reporter.begin()) stop_if_first(*runtime);
    if (runtime->job.is_launcher()) {
        // An empty profile shows that the shell that became this launcher was not killed.
        if (record::Profile* empty = new_profile(*plan, runtime->job)) empty->open();
        return;
    }

    runtime->tiers.begin();
    if (!malloc_reaches_us()) {
        if (runtime->job.is_first_rank()) {
            os::say(os::program_name(),
                    " has a malloc of its own, or one that is preloaded before ours; nothing is placed or profiled");
        }
        if (plan->strict) os::exit_now(plan::kExitOwnFailure);
        return;
    }
    prepare_rules(*runtime);
    redirect_allocator_entries();
    prepare_migration(*runtime);
    start_replication(*runtime);
    if (runtime->records || runtime->sites.smallest_by_site() != kUnlimited) prepare_sites(*runtime);
    start_access_sampling(*runtime);
    start_pacing(*plan, runtime->job);
    fast_path.runtime = runtime;
    if (runtime->smallest_taken == kUnlimited) fast_path.sole_watcher = runtime->watcher;
    fast_path.passes_below = runtime->records ? 0 : runtime->smallest_taken;
}

void start_once() {
    Progress expected = Progress::kNotStarted;
    if (!progress.compare_exchange_strong(expected, Progress::kStarting)) return;
    const os::KeepErrno keep;
    const Busy busy;
    const os::KeepLoaderError keep_message;
    set_up();
    if (fast_path.runtime == nullptr) stand_aside();
    this_thread.credit = 0;
    progress = Progress::kStarted;
}

}  // namespace

Runtime::Runtime(const plan::Plan& compiled)
    : plan(compiled),
      job(compiled),
      arenas(os::create_array<arena::Arena*>(compiled.rules.size())),
      threads(compiled.rules.size()),
      reporter(compiled, job, threads, tiers, arenas),
      upkeep(arenas),
      sites(compiled, job.rank_or_zero(), wants_profile(compiled, job),
            os::find_loaded(address_of(&progress)).value_or(os::LoadedObject{}).extent()) {}

void start(char** arguments) {
    start_once();
    const Busy busy;
    if (instance != nullptr) bring_mpi_preloads(instance->plan.collectives, arguments);
    pace::await_late_entries();
    if (Runtime* runtime = fast_path.runtime) runtime->monitor.start();
    if (Runtime* runtime = fast_path.runtime) start_migration(*runtime);
}

bool start_early(Address caller) {
    if (progress == Progress::kNotStarted && environ != nullptr) {
        const std::optional<os::LoadedObject> object = os::find_loaded(caller);
        const std::string_view name = object ? match::base_name(object->name) : "ld-";
        if (!name.starts_with("ld-") && !name.starts_with("libdl") && !match::is_thread_runtime(name)) start_once();
    }
    return progress == Progress::kStarted;
}

void finish() {
    if (instance == nullptr || !instance->job.is_this_process()) return;
    const os::KeepErrno keep;
    finish_replication();
    if (instance->records) instance->watcher->finish();
    report_on_pacing(instance->plan, instance->job);
    instance->reporter.finish();
}

void after_dlclose() {
    Runtime* runtime = fast_path.runtime;
    if (runtime == nullptr) return;
    runtime->sites.after_dlclose();
    if (this_thread.busy || !runtime->job.is_this_process()) return;
    const Busy busy;
    pace::after_dlclose();
}

CollectivesLink collectives_link() {
    start_once();
    if (instance == nullptr) return {};
    return {&instance->plan.collectives, &instance->reporter.collective_counts()};
}

}  // namespace memplace::runtime
