#include "interposer/observe/signals/signals.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>

#include "interposer/observe/signals/masks.h"
#include "interposer/os/process.h"

namespace memplace::signals {
namespace {

constexpr os::SignalMask kBoth = os::mask_of(SIGSEGV) | os::mask_of(SIGTRAP);

TEST(Masks, TheKernelsMaskTellsWhatTheProgramBlocks) {
    for (const os::SignalMask some : {os::SignalMask{0}, kBoth, os::mask_of(SIGSEGV), os::mask_of(SIGINT)}) {
        for (const os::SignalMask mask : {some, ~some}) {
            Encoding encoding{.claimed = kBoth};
            encoding.learn(mask);
            EXPECT_EQ(encoding.for_kernel(mask) & kBoth, 0);
            EXPECT_EQ(encoding.for_program(encoding.for_kernel(mask)), mask);
            EXPECT_EQ(Encoding{}.for_kernel(mask), mask);
        }
    }
}

TEST(Masks, NoSignalThatTheProgramSinglesOutStandsInForAnother) {
    Encoding encoding{.claimed = kBoth};
    for (int signal = 34; signal <= 64; ++signal) {
        const os::SignalMask one = os::mask_of(signal);
        encoding.learn(signal % 3 == 0 ? ~one : one);
        EXPECT_EQ(encoding.for_kernel(one), one);
        EXPECT_EQ(encoding.for_program(one), one);
        EXPECT_EQ(encoding.for_kernel(kBoth) & one, 0);
    }
    EXPECT_EQ(encoding.for_kernel(kBoth), 0);
}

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
