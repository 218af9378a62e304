#include "interposer/runtime/monitor.h"

#include "interposer/os/clock.h"
#include "interposer/os/message.h"
#include "interposer/runtime/runtime.h"
#include "interposer/support/helper_threads.h"

namespace memplace::runtime {
namespace {

constexpr Nanoseconds kMonitorInterval = 500 * kMillisecond;

bool needs_one_thread(long number, std::uintptr_t first, std::uintptr_t second) {
    constexpr int kNewTime = 0x80;  // CLONE_NEWTIME, of Linux 5.6
    if (number == SYS_unshare) return (first & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM)) != 0;
    const auto kinds = static_cast<int>(second);  // with none, setns takes that of the descriptor
    return kinds == 0 || (kinds & (CLONE_NEWUSER | CLONE_NEWNS | kNewTime)) != 0;
}

}  // namespace

void Monitor::start() {
    const auto body = [](void* monitor) -> void* {
        static_cast<Monitor*>(monitor)->watch();
        return nullptr;
    };
    if (runtime_.reporter.keeps_account() || std::ranges::any_of(runtime_.features, &Feature::needs_tending))
        helper_threads::start(body, this);
}

void Monitor::watch() {
    for (unsigned round = 0; !helper_threads::must_end(); ++round) {  // else the process would outlive its own threads
        os::sleep(kMonitorInterval);
        for (Feature* feature : runtime_.features) {
            if (feature->needs_tending()) feature->tend(round);
        }
        if (runtime_.reporter.keeps_account()) runtime_.reporter.refresh_in_background();
    }
}

void Monitor::before_namespace_call(long number, std::uintptr_t first, std::uintptr_t second) {
    if (!needs_one_thread(number, first, second) || !helper_threads::dismiss()) return;
    threadless_since_ = os::now();
    if (std::ranges::any_of(runtime_.features, &Feature::relies_on_helpers) && runtime_.job.is_first_rank()) {
        os::say(os::program_name(),
                " must have one thread to enter a namespace, so our helper threads end: from here "
                "on, its data may not be replicated or moved between tiers");
    }
}

void Monitor::after_fork_in_child() {
    threadless_since_ = os::now();
}

void Monitor::catch_up() {
    // At intervals that grow with the child's age, so that a signal loses at most about a fifth of its life.
    const Nanoseconds now = os::now();
    if (now < next_due_.load(std::memory_order_relaxed)) return;
    next_due_ = now + std::clamp((now - threadless_since_) / 4, 2 * kMillisecond, 60 * kSecond);
    if (runtime_.reporter.keeps_account()) runtime_.reporter.refresh_in_background();
    for (Feature* feature : runtime_.features) {
        if (feature->needs_tending()) feature->save_progress();
    }
}

}  // namespace memplace::runtime
