#include "interposer/features/iterations/feature.h"

#include <dlfcn.h>

#include <cstdio>

#include "interposer/loader/exports.h"
#include "interposer/observe/pace/entries.h"
#include "interposer/observe/pace/pace.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/support/helper_threads.h"

namespace memplace::features {
namespace {

// Ends a rank's use of MPI for a program that we stop. Launchers kill the other ranks of one that exits without that,
// before they have written their profiles, and report a failure.

constexpr Nanoseconds kWaitForRanks = 10 * kSecond;

/// Interpreters load MPI into a scope of its own.
template <typename Function>
Function* find_in_mpi(const char* name) {
    void* function = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<Function*>(function != nullptr ? function : loader::find_in_any_scope(name, nullptr));
}

bool mpi_affirms(const char* question) {
    auto* ask = find_in_mpi<int(int*)>(question);
    int answer = 0;
    return ask != nullptr && ask(&answer) == 0 && answer != 0;
}

void* exit_when_out_of_patience(void* /*unused*/) {
    os::sleep(kWaitForRanks);
    os::exit_now(0);
}

/// Calls MPI_Finalize, if the program has started MPI from this thread. That waits for all ranks, so if some never
/// come, the process exits with status 0 after a while. Call it when nothing else is left to do.
void leave_mpi() {
    if (!mpi_affirms("PMPI_Initialized") || mpi_affirms("PMPI_Finalized") || !mpi_affirms("PMPI_Is_thread_main"))
        return;
    auto* finalize = find_in_mpi<int()>("MPI_Finalize");
    if (finalize != nullptr && helper_threads::start(exit_when_out_of_patience, nullptr)) finalize();
}

/// For the hooks.
constinit const Context* hooked_context = nullptr;

/// A hooked function may also be one that our own code calls.
void unless_busy(const auto& step) {
    if (this_thread.busy || !hooked_context->is_acting) return;
    const Busy busy;
    step();
}

}  // namespace

void Iterations::on_iteration(pace::Source /*source*/) {
    if (pace::iteration() == 1) {
        first_began_ = pace::iteration_began();
        context_.job.all().header().has_iterated = true;
    }
    const std::uint64_t stop_after = context_.plan.pace.stop_after;
    if (stop_after != 0 && pace::iteration() > stop_after) stop();
}

void Iterations::stop() const {
    const Decimal seconds{(pace::iteration_began() - first_began_) / 1000, 1'000'000};
    fcloseall();  // flushes as exit does, without waiting for a thread that is reading
    if (context_.job.is_first_rank())
        os::say("stopped after ", context_.plan.pace.stop_after, " iterations, which took ", seconds, " s");
    finish_all_();
    leave_mpi();
    os::exit_now(0);
}

void Iterations::start() {
    const plan::Plan& plan = context_.plan;
    hooked_context = &context_;
    pace::listen(*this);
    const auto at_iteration = [](void*) { unless_busy([] { pace::begin_iteration(pace::Source::kFunction); }); };
    const auto at_phase = [](void* phase) {
        unless_busy([&] { pace::begin_phase(static_cast<pace::Phase>(address_of(phase)), pace::Source::kFunction); });
    };
    if (!plan.pace.iteration.empty()) pace::on_entry(plan.pace.iteration.view(), at_iteration, nullptr);
    for (const plan::Text& pattern : plan.pace.phases) {
        const Address phase = pace::phase_named(pattern.view());
        pace::on_entry(pattern.view(), at_phase, reinterpret_cast<void*>(phase));
    }
    pace::hook_entries();
}

void Iterations::start_helpers() {
    pace::await_late_entries();
}

void Iterations::mark(bool is_iteration, const char* phase) const {
    unless_busy([&] {
        // A function that the user has named takes the place of the marks.
        const plan::Pace& named = context_.plan.pace;
        if (is_iteration && named.iteration.empty()) pace::begin_iteration(pace::Source::kMark);
        if (!is_iteration && named.phases.empty())
            pace::begin_phase(phase == nullptr ? 0 : pace::phase_named(phase), pace::Source::kMark);
    });
}

void Iterations::finish() {
    const plan::Plan& plan = context_.plan;
    const job::Job& job = context_.job;
    const Ledger::Header& all = job.all().header();
    if (!job.owns(job.all()) || !job.is_first_rank() || all.processes == 0 || all.has_iterated) return;
    if (const std::string_view function = plan.pace.iteration.view(); !function.empty()) {
        os::say("no iteration began: \"", function, "\" ",
                pace::is_hooked(function) ? "was never called, or only where it is inlined"
                                          : "names no function that was called; \"memplace report\" shows names");
    } else if (plan.pace.stop_after != 0) {
        os::say("--stop-after had no effect, since no iteration began: name a function with --iteration");
    }
}

}  // namespace memplace::features
