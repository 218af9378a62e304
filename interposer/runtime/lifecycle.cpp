#include "interposer/runtime/lifecycle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <ranges>

#include "interposer/job/handover.h"
#include "interposer/job/plan_source.h"
#include "interposer/job/strict.h"
#include "interposer/loader/exports.h"
#include "interposer/observe/code/go_exit.h"
#include "interposer/observe/pace/entries.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/message.h"
#include "interposer/runtime/allocator_entries.h"
#include "interposer/runtime/malloc_control.h"
#include "interposer/runtime/mapping_calls.h"
#include "interposer/runtime/next.h"
#include "interposer/runtime/program_calls.h"
#include "interposer/runtime/runtime.h"
#include "interposer/runtime/shortcuts.h"
#include "interposer/site/python/interpreter.h"
#include "interposer/site/unwinder.h"

namespace memplace::runtime {
namespace {

enum class Progress : std::uint8_t { kNotStarted, kStarting, kStarted };
constinit std::atomic<Progress> progress{Progress::kNotStarted};
/// Also in a launcher, which has nothing to place but may have the last word on its ranks.
constinit Runtime* instance = nullptr;

/// Whether calls to malloc come to us at all: the executable, or a library that is preloaded first, may keep them.
bool malloc_reaches_us() {
    auto* const first_malloc = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_DEFAULT, "malloc"));
    auto* const first_free = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "free"));
    this_thread.was_nested = false;
    first_free(first_malloc(1));
    return this_thread.was_nested;
}

void prepare_sites(Runtime& runtime) {
    loader::for_each_loaded([&](const loader::LoadedObject& object) { runtime.sites.look_for_python(object); });
    const char* failure = site::load_unwinder();
    if (failure == nullptr) return;
    if (runtime.features.profiling.is_wanted())
        os::say("sites will have one frame only, since libunwind cannot be loaded: ", failure);
    for (std::size_t rule = 0; rule < runtime.plan.rules.size(); ++rule) {
        if (runtime.plan.rules[rule].needs_site()) runtime.reporter.note_trouble(rule, arena::Trouble::kNoUnwinder, 0);
    }
}

void prepare_rules(Runtime& runtime) {
    const auto on_trouble = [](std::size_t rule, arena::Trouble trouble, os::Error error) {
        instance->reporter.note_trouble(rule, trouble, error);
    };
    for (std::size_t index = 0; index < runtime.arenas.size(); ++index) {
        const plan::Rule& rule = runtime.plan.rules[index];
        if (!match::holds_rank(rule.ranks, runtime.job.rank_or_zero())) continue;
        if (rule.takes_heap()) runtime.smallest_taken = std::min(runtime.smallest_taken, rule.min_size);
        if (rule.skips_system_blocks && runtime.system_code[0].empty()) {
            runtime.system_code = {loader::loaded_libc().extent(),
                                   loader::find_loaded(getauxval(AT_BASE)).value_or(loader::LoadedObject{}).extent()};
        }
        if (runtime.plan.dry_run || rule.placement.leaves_alone()) continue;
        runtime.arenas[index] = metadata::create<arena::Arena>(rule.placement, index, on_trouble);
    }
}

void start_acting(Runtime& runtime) {
    runtime.watcher = runtime.features.profiling.watcher();
    runtime.records = runtime.features.profiling.profile() != nullptr;
    // Any block may be watched, so no free may take the fast path.
    if (runtime.watcher != nullptr) arena::PageMap::widen({1, ~Address{0}});
    runtime.hoarding = runtime.features.automatic.hoarding();
    if (runtime.hoarding != nullptr)
        runtime.smallest_taken = std::min(runtime.smallest_taken, arena::Hoard::kSmallestBlock);
    runtime.context.is_acting = true;
    fast_path.runtime = &runtime;
    if (runtime.smallest_taken == kUnlimited) fast_path.sole_watcher = runtime.watcher;
    fast_path.passes_below = runtime.records ? Bytes{0} : runtime.smallest_taken;
}

void stand_aside() {
    if (instance != nullptr) instance->context.is_acting = false;
    fast_path.runtime = nullptr;
    fast_path.passes_below = kUnlimited;
}

void before_fork() {
    before_program_fork();
    fork_gate::before_fork();
}

void after_fork_in_child() {
    signals::after_fork_in_child();
    site::python::interpreter.after_fork_in_child();
    shortcuts = {};
    if (!fork_gate::after_fork_in_child()) {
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
    const bool has_new_ledger = instance->job.after_fork_in_child();
    instance->reporter.after_fork_in_child(has_new_ledger);
    for (Feature* feature : instance->features) feature->after_fork_in_child(has_new_ledger);
}

void set_up() {
    look_up_next();
    if (os::is_privileged()) return;
    os::remember_standard_error();
    loader::prepare_loader_queries();
    os::Helper::locate();
    features::Collectives::notice_preloads();
    const plan::Plan* plan = job::obtain_plan();
    if (plan == nullptr) return;
    job::is_strict = plan->strict;
    auto* runtime = metadata::create<Runtime>(*plan);
    if (runtime == nullptr || !runtime->job.is_usable())
        return job::complain(true, "there is no memory for our own records, so nothing is placed or profiled");
    instance = runtime;
    job::watch_handovers(runtime->job);
    read_malloc_settings();
    pthread_atfork(before_fork, fork_gate::after_fork_in_parent, after_fork_in_child);
    if (!runtime->reporter.begin()) runtime->job.stop_if_starting();
    if (runtime->job.is_launcher()) return runtime->features.profiling.leave_empty_profile();
    if (!malloc_reaches_us()) {
        return job::complain(
            runtime->job.is_first_rank(), os::program_name(),
            " has a malloc of its own, or one that is preloaded before ours; nothing is placed or profiled");
    }

    prepare_rules(*runtime);
    redirect_allocator_entries();
    if (runtime->sites.are_needed()) prepare_sites(*runtime);
    for (Feature* feature : runtime->features) feature->start();
    code::hook_go_exit(finish);
    start_acting(*runtime);
}

void start_once() {
    Progress expected = Progress::kNotStarted;
    if (!progress.compare_exchange_strong(expected, Progress::kStarting)) return;
    const os::KeepErrno keep;
    const Busy busy;
    const loader::KeepLoaderError keep_message;
    set_up();
    prepare_mapping_calls();
    if (fast_path.runtime == nullptr) stand_aside();
    this_thread.credit = 0;
    progress = Progress::kStarted;
}

}  // namespace

Runtime::Runtime(const plan::Plan& compiled)
    : plan(compiled),
      job(compiled),
      arenas(metadata::create_array<arena::Arena*>(compiled.rules.size())),
      threads(compiled.rules.size()),
      sites(compiled, job.rank_or_zero(), features.profiling.is_wanted(),
            loader::find_loaded(address_of(&progress)).value_or(loader::LoadedObject{}).extent()) {
    std::ranges::copy(features, sections.begin());
}

void start(char** arguments) {
    start_once();
    const Busy busy;
    if (instance != nullptr) instance->features.collectives.bring_preloads(arguments);
}

void start_helpers() {
    tell_features(&Feature::start_helpers);
    const Busy busy;
    if (Runtime* runtime = fast_path.runtime) runtime->monitor.start();
}

bool start_early(Address caller) {
    if (progress == Progress::kNotStarted && environ != nullptr) {
        const std::optional<loader::LoadedObject> object = loader::find_loaded(caller);
        const std::string_view name = object ? match::base_name(object->name) : "ld-";
        if (!name.starts_with("ld-") && !name.starts_with("libdl") && !match::is_thread_runtime(name)) start_once();
    }
    return progress == Progress::kStarted;
}

void finish() {
    if (instance == nullptr || !instance->job.is_this_process()) return;
    const os::KeepErrno keep;
    job::is_strict = false;
    for (Feature* feature : std::views::reverse(instance->features.all)) feature->finish();
    instance->reporter.finish();
}

void after_load(Address library_code) {
    if (Runtime* runtime = runtime_at_rest()) {
        const Busy busy;
        const loader::LoadedObject library = loader::find_loaded(library_code).value_or(loader::LoadedObject{});
        runtime->sites.look_for_python(library);
        runtime->features.deleted_libraries.note_load(library);
    }
    tell_features(&Feature::after_load);
}

void mark(bool is_iteration, const char* phase) {
    if (const Runtime* runtime = fast_path.runtime) runtime->features.iterations.mark(is_iteration, phase);
}

void after_dlclose() {
    Runtime* runtime = fast_path.runtime;
    if (runtime == nullptr) return;
    runtime->sites.after_dlclose();
    if (this_thread.busy || !runtime->job.is_this_process()) return;
    const Busy busy;
    pace::after_dlclose();
    runtime->features.sources.after_dlclose();
}

features::CollectivesLink collectives_link() {
    start_once();
    return instance == nullptr ? features::CollectivesLink{} : instance->features.collectives.link();
}

}  // namespace memplace::runtime
