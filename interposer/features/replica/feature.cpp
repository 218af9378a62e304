#include "interposer/features/replica/feature.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "interposer/features/replica/replicas.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/observe/pace/entries.h"
#include "interposer/observe/pace/pace.h"
#include "interposer/os/message.h"
#include "interposer/runtime/runtime.h"
#include "policy/plan/variables.h"

namespace memplace::runtime {
namespace {

using replica::Obstacle;
using replica::Replicas;
using replica::ReplicatedRule;
namespace unseen_writers = replica::unseen_writers;

constinit Runtime* replicating = nullptr;
constinit Runtime* profiling = nullptr;
constinit std::array<Range, 2> system_code{};
constinit std::uint64_t summarised_revision = 0;
constinit bool is_forked = false;
constinit std::atomic<bool> is_finishing{false};

void report_obstacle(std::size_t rule, Obstacle kind, std::string_view text) {
    const Job& job = replicating->job;
    const plan::Rule& planned = replicating->plan.rules[rule];
    const bool is_news = !job.all().entry(rule).replicas.said[static_cast<std::size_t>(kind)].exchange(true);
    const bool hits_all_ranks =
        kind == Obstacle::kNoSteering || kind == Obstacle::kNoSignal || kind == Obstacle::kUnseenWriter;
    const bool is_fatal = replicating->plan.strict && !is_finishing;
    if (is_fatal || (is_news && (!hits_all_ranks || job.speaks_for(planned))))
        os::say("rule \"", planned.name.view(), "\": ", text, is_fatal ? "; stopping, as --strict asks" : "");
    if (is_fatal) os::exit_now(plan::kExitOwnFailure);
}

class IterationSignal final : public pace::Listener {
public:
    explicit IterationSignal(ReplicatedRule& replicated) : replicated_(replicated) {}

    void on_iteration(pace::Source /*source*/) override {
        if (pace::iteration() >= replicated_.rule.replication.seal_iteration) replicated_.signal();
    }

private:
    ReplicatedRule& replicated_;
};

void await_signal(ReplicatedRule& replicated) {
    const plan::Replication& replication = replicated.rule.replication;
    if (!replication.seal_function.empty()) {
        pace::on_entry(
            replication.seal_function.view(), [](void* waiting) { static_cast<ReplicatedRule*>(waiting)->signal(); },
            &replicated);
    } else if (auto* listener = replication.seal_iteration == 0 ? nullptr : os::create<IterationSignal>(replicated)) {
        pace::listen(*listener);
    }
}

void note_missing_signal(ReplicatedRule& replicated) {
    const plan::Replication& replication = replicated.rule.replication;
    if (replicated.may_seal || replicated.top == replicated.lane.begin) return;
    if (replication.seal_iteration != 0) {
        replicated.note(Obstacle::kNoSignal, "iteration ", replication.seal_iteration,
                     " never began, so nothing was sealed",
                     pace::iteration() == 0 ? "; options.iteration names the function that begins one" : "");
    } else {
        replicated.note(Obstacle::kNoSignal, "a call of \"", replication.seal_function.view(),
                     "\" was never seen, so nothing was sealed");
    }
}

void record_unseen_writers() {
    if (profiling == nullptr) return;
    if (record::Profile* profile = profiling->watcher->profile()) profile->note_unseen_writers(unseen_writers::noted());
}

void on_unseen_writer(format::UnseenWriter writer, std::string_view module) {
    const os::KeepErrno keep;
    if (Replicas* replicas = Replicas::instance()) replicas->yield_to(writer, module);
    record_unseen_writers();
}

Range extent_of(Address code) {
    return os::find_loaded(code).value_or(os::LoadedObject{}).extent();
}

}  // namespace

void start_replication(Runtime& runtime) {
    if (runtime.records && runtime.plan.samples_access) {
        profiling = &runtime;
        unseen_writers::begin(on_unseen_writer);
    }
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
    if (profiling == nullptr) unseen_writers::begin(on_unseen_writer);
    system_code = {extent_of(address_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"))), extent_of(getauxval(AT_BASE))};
    for (std::size_t rule = 0; rule < runtime.arenas.size(); ++rule) {
        replica::RuleProtector* protector = replicas->protector_of(rule);
        if (protector == nullptr) continue;
        runtime.arenas[rule]->set_protector(*protector);
        await_signal(*protector);
    }
}

void replication_after_load() {
    // A helper looks at all modules before it protects anything, so a process without one is spared the time.
    const Replicas* replicas = Replicas::instance();
    if (this_thread.busy || (profiling == nullptr && (replicas == nullptr || !replicas->is_at_work()))) return;
    const Busy busy;
    unseen_writers::look_at_modules();
}

void start_replication_helpers() {
    if (profiling != nullptr) replication_after_load();
    const Busy busy;
    if (Replicas* replicas = Replicas::instance()) replicas->allow_helpers();
}

void replication_before_new_thread() {
    if (Replicas::instance() == nullptr || this_thread.busy) return;
    const Busy busy;
    Replicas::instance()->before_new_thread();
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
    if (profiling != nullptr) {
        unseen_writers::look_at_process();
        if (Replicas::instance() == nullptr) unseen_writers::look_at_addresses();
        record_unseen_writers();  // a forked child has inherited some
    }
    Replicas* replicas = Replicas::instance();
    if (replicas == nullptr) return;
    for (std::size_t rule = 0; rule < replicating->plan.rules.size() && !is_forked; ++rule) {
        if (ReplicatedRule* replicated = replicas->protector_of(rule)) note_missing_signal(*replicated);
    }
    replicas->report_obstacles();
}

void replication_after_fork_in_child() {
    is_forked = true;
    if (Replicas* replicas = Replicas::instance()) replicas->after_fork_in_child();
}

}  // namespace memplace::runtime
