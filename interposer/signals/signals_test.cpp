#include "interposer/signals/signals.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>

#include "interposer/os/process.h"

namespace memplace::signals {
namespace {

// Claims last for good, so each test makes its own in a child.

std::atomic<int> traps_seen{0};
std::atomic<int> traps_seen_within_fault{-1};

void trap_within_a_fault() {
    claim(SIGTRAP, [](siginfo_t&, ucontext_t&) { return ++traps_seen > 0; });
    claim(SIGSEGV, [](siginfo_t&, ucontext_t&) {
        const os::BlockedSignals blocked;
        raise(SIGTRAP);
        traps_seen_within_fault = traps_seen.load();
        return true;
    });
    raise(SIGSEGV);
    _exit(traps_seen_within_fault == 0 && traps_seen == 1 ? 0 : 1);
}

TEST(SignalsDeathTest, ATrapWaitsUntilAFaultIsHandled) {
    EXPECT_EXIT(trap_within_a_fault(), testing::ExitedWithCode(0), "");
}

std::atomic<bool> fault_is_ours{true};
struct sigaction before_library{};

/// As a crash reporter's: it speaks, puts back what it has found, and has the signal come again.
void report_crash(int signal) {
    std::fputs(fault_is_ours ? "a false alarm\n" : "a crash\n", stderr);
    sigaction(signal, &before_library, nullptr);
    raise(signal);
}

void fault_after_recovery() {
    std::signal(SIGSEGV, SIG_DFL);  // a sanitizer has a handler
    claim(SIGSEGV, [](siginfo_t&, ucontext_t&) { return fault_is_ours.load(); });
    struct sigaction action{};
    action.sa_handler = report_crash;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, &before_library);  // no wrapper stands before it here
    recover();
    raise(SIGSEGV);
    fault_is_ours = false;
    raise(SIGSEGV);
}

TEST(SignalsDeathTest, AHandlerThatWentPastUsBecomesTheProgramsAndCanStepBack) {
    EXPECT_EXIT(fault_after_recovery(), testing::KilledBySignal(SIGSEGV), "^a crash\n$");
}

}  // namespace
}  // namespace memplace::signals
