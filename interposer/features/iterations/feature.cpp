#include "interposer/features/iterations/feature.h"

#include <cstdio>

#include "interposer/observe/pace/entries.h"
#include "interposer/observe/pace/pace.h"
#include "interposer/os/clock.h"
#include "interposer/os/message.h"
#include "interposer/os/metadata.h"
#include "interposer/job/leave_mpi.h"
#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/runtime.h"

namespace memplace::runtime {
namespace {

class Counter final : public pace::Listener {
public:
    Counter(const plan::Pace& pace, const Job& job) : stop_after_(pace.stop_after), job_(job) {}

    void on_iteration(pace::Source /*source*/) override {
        if (pace::iteration() == 1) {
            first_began_ = pace::iteration_began();
            job_.all().header().has_iterated = true;
        }
        if (stop_after_ != 0 && pace::iteration() > stop_after_) stop();
    }

private:
    [[noreturn]] void stop() const {
        const os::Decimal seconds{(pace::iteration_began() - first_began_) / 1000, 1'000'000};
        fcloseall();  // flushes as exit does, without waiting for a thread that is reading
        if (job_.is_first_rank()) os::say("stopped after ", stop_after_, " iterations, which took ", seconds, " s");
        finish();
        leave_mpi();
        os::exit_now(0);
    }

    std::uint64_t stop_after_;
    const Job& job_;
    Nanoseconds first_began_ = 0;
};

/// A hooked function may also be one that our own code calls.
template <typename Step>
void unless_busy(const Step& step) {
    if (this_thread.busy || fast_path.runtime.load(std::memory_order_acquire) == nullptr) return;
    const Busy busy;
    step();
}

}  // namespace

void start_pacing(const plan::Plan& plan, const Job& job) {
    if (auto* counter = os::create<Counter>(plan.pace, job)) pace::listen(*counter);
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

void mark(bool is_iteration, const char* phase) {
    unless_busy([&] {
        // A function that the user has named takes the place of the marks.
        const plan::Pace& named = fast_path.runtime.load()->plan.pace;
        if (is_iteration && named.iteration.empty()) pace::begin_iteration(pace::Source::kMark);
        if (!is_iteration && named.phases.empty())
            pace::begin_phase(phase == nullptr ? 0 : pace::phase_named(phase), pace::Source::kMark);
    });
}

void report_on_pacing(const plan::Plan& plan, const Job& job) {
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

}  // namespace memplace::runtime
