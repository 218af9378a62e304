// Relies on its stacks and on every signal number being its own, while it keeps the CPU busy: own_signals SCENARIO.
#include <errno.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { kSmallStack = 512, kMargin = 32 * 1024, kSignalStack = 64 * 1024 };

static volatile sig_atomic_t seen;
static volatile char* table;
static sigjmp_buf escape;

// It calls nothing, so it needs next to no stack.
static void spin(void) {
    for (size_t index = 0; index < 200000; ++index) table[index * 4098 % kMiB] += 1;
}

static void repeat_for(long milliseconds, Function work) {
    for (const clock_t end = clock() + milliseconds * 1000; clock() < end;) work();
}

static void count_signal(int signal) {
    (void)signal;
    ++seen;
}

static bool is_blocked(int signal) {
    sigset_t now;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &now) == 0);
    return sigismember(&now, signal);
}

static sigset_t only(int signal) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    return one;
}

static bool is_within(const void* address, const stack_t* stack) {
    return (size_t)((const char*)address - (const char*)stack->ss_sp) < stack->ss_size;
}

static void handle_with(int signal, void (*handler)(int), int flags) {
    CHECK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) == 0);
}

// Stacks

static void run_coroutine(void) {
    static char memory[kMargin + kSmallStack];
    static ucontext_t caller, callee;
    memset(memory, 7, kMargin);
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = memory + kMargin, .ss_size = kSmallStack};
    callee.uc_link = &caller;
    makecontext(&callee, spin, 0);
    CHECK(swapcontext(&caller, &callee) == 0);
    for (size_t index = 0; index < kMargin; ++index) CHECK(memory[index] == 7);
}

static void* run_coroutines(void* unused) {
    repeat_for(40, run_coroutine);
    return unused;
}

static void coroutines(void) {
    run_coroutines(NULL);
    join_thread(start_thread(run_coroutines, 0));
}

static void blocked_coroutine(void) {
    static char stack[kSignalStack];
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    sigfillset(&callee.uc_sigmask);
    makecontext(&callee, spin, 0);
    CHECK(swapcontext(&caller, &callee) == 0 && !is_blocked(SIGSEGV));
}

static stack_t signal_stack;
static const char* volatile in_handler;

static void look_around(int signal) {
    (void)signal;
    stack_t now;
    in_handler = __builtin_frame_address(0);
    CHECK(sigaltstack(NULL, &now) == 0);
    const bool is_on_it = is_within(in_handler, &signal_stack);
    CHECK(((now.ss_flags & SS_ONSTACK) != 0) == is_on_it);
    if (is_on_it) CHECK(sigaltstack(&now, NULL) == -1 && errno == EPERM);
    void* frames[32];
    CHECK(backtrace(frames, COUNT(frames)) >= 7);  // through the signal's frame, and on to main
    repeat_for(5, spin);
}

static bool is_handled_here(int signal, int flags) {
    struct sigaction found;
    handle_with(signal, look_around, flags);
    CHECK(sigaction(signal, NULL, &found) == 0 && found.sa_handler == look_around);
    CHECK((found.sa_flags & SA_ONSTACK) == flags && raise(signal) == 0);
    return (size_t)((const char*)&found - in_handler) < kSignalStack;
}

static void handler_stacks(void) {
    const int signals[] = {SIGUSR1, SIGSEGV, SIGTRAP};
    stack_t found;
    CHECK(sigaltstack(NULL, &found) == 0 && found.ss_flags == SS_DISABLE);
    for (size_t index = 0; index < COUNT(signals); ++index) CHECK(is_handled_here(signals[index], SA_ONSTACK));

    signal_stack = (stack_t){.ss_sp = malloc(kSignalStack), .ss_size = kSignalStack};
    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stack.ss_sp, .ss_size = 100}, NULL) == -1 && errno == ENOMEM);
    CHECK(sigaltstack(&signal_stack, NULL) == 0);
    for (size_t index = 0; index < COUNT(signals); ++index) {
        CHECK(is_handled_here(signals[index], 0));
        CHECK(!is_handled_here(signals[index], SA_ONSTACK) && is_within(in_handler, &signal_stack));
        CHECK(signal(signals[index], SIG_DFL) == look_around);
    }
}

// Many programs free their signal stack and do not tell the kernel.
static void forgotten_stack(void) {
    void* memory = mmap(NULL, kSignalStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = kSignalStack}, NULL) == 0);
    handle_with(SIGSEGV, count_signal, SA_ONSTACK);
    handle_with(SIGTRAP, count_signal, SA_ONSTACK);
    CHECK(mprotect(memory, kSignalStack, PROT_NONE) == 0);
    repeat_for(40, spin);
}

static void spoil_registers(int signal) {
    volatile double number = signal;
    seen += number * number > 0;
}

static void interrupted_sums(void) {
    static char memory[kSignalStack];
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + 1, .ss_size = sizeof memory - 9}, NULL) == 0);
    handle_with(SIGALRM, spoil_registers, SA_ONSTACK);
    ualarm(200, 200);
    while (seen < 200) {
        double sum = 0;
        for (int term = 0; term < 100000; ++term) sum += term;
        CHECK(sum == 4999950000.0);
    }
    ualarm(0, 0);
}

// What siglongjmp is under _FORTIFY_SOURCE.
__attribute__((noreturn)) void checked_longjmp(sigjmp_buf target, int value) __asm__("__longjmp_chk");

static void leave_handler(int signal) {
    checked_longjmp(escape, signal);
}

static size_t descend(size_t depth) {
    volatile char room[1000];
    room[0] = 1;
    return depth == (size_t)-1 ? 0 : descend(depth + 1) + (size_t)room[0];
}

static void* overflow(void* stack) {
    if (stack != NULL) CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = kSignalStack}, NULL) == 0);
    for (volatile int round = 0; round < 3; ++round) {
        if (sigsetjmp(escape, 1) == 0) descend(0);
    }
    return NULL;
}

static void caught_overflow(void) {
    char above_the_thread[kSignalStack];
    handle_with(SIGSEGV, leave_handler, SA_ONSTACK);
    join_thread(start_thread(overflow, (size_t)above_the_thread));
}

static void fatal_overflow(void) {
    handle_with(SIGSEGV, leave_handler, 0);
    join_thread(start_thread(overflow, 0));
}

// Signal numbers

static bool can_be_caught(int signal) {
    return signal != SIGKILL && signal != SIGSTOP && (signal <= SIGSYS || signal >= SIGRTMIN);
}

static void awaited_signals(void) {
    for (int signal = 1; signal < NSIG; ++signal) {
        if (!can_be_caught(signal) || signal == SIGTRAP) continue;
        const sigset_t one = only(signal);
        int taken = 0;
        CHECK(sigprocmask(SIG_SETMASK, &one, NULL) == 0);
        for (int other = 1; other < NSIG; ++other) CHECK(is_blocked(other) == (other == signal));
        CHECK(kill(getpid(), signal) == 0 && sigwait(&one, &taken) == 0 && taken == signal);
    }
}

static void handled_signals(void) {
    sigset_t faults = only(SIGSEGV);
    sigaddset(&faults, SIGTRAP);
    CHECK(sigprocmask(SIG_SETMASK, &faults, NULL) == 0);
    for (int number = 1; number < NSIG; ++number) {
        if (!can_be_caught(number) || sigismember(&faults, number)) continue;
        seen = 0;
        number % 4 < 2 ? handle_with(number, count_signal, 0) : (void)signal(number, count_signal);
        CHECK(raise(number) == 0 && seen == 1 && !is_blocked(number) && is_blocked(SIGSEGV) && is_blocked(SIGTRAP));
        spin();
    }
}

static void* wait_for_release(void* unused) {
    while (!seen) usleep(1000);
    CHECK(!is_blocked(SIGSEGV) && !is_blocked(SIGTRAP) && is_blocked(SIGRTMAX));
    return unused;
}

// The worker blocks all but the faults, as workers do, so it must get none of these signals.
static void signals_past_a_worker(void) {
    sigset_t most;
    sigfillset(&most);
    sigdelset(&most, SIGSEGV);
    sigdelset(&most, SIGTRAP);
    CHECK(sigprocmask(SIG_SETMASK, &most, NULL) == 0);
    const pthread_t worker = start_thread(wait_for_release, 0);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
        const sigset_t one = only(signal);
        int taken = 0;
        CHECK(sigprocmask(SIG_SETMASK, &one, NULL) == 0);
        CHECK(kill(getpid(), signal) == 0 && sigwait(&one, &taken) == 0 && taken == signal);
    }
    seen = 1;
    join_thread(worker);
}

static void old_calls(void) {
    const int signals[] = {SIGUSR1, SIGSEGV, SIGTRAP};
    for (size_t index = 0; index < COUNT(signals); ++index) {
        const int number = signals[index];
        const int bit = 1 << (number - 1);
        CHECK(sigset(number, count_signal) == SIG_DFL);
        repeat_for(10, spin);
        CHECK(sigset(number, SIG_HOLD) == count_signal && is_blocked(number));
        repeat_for(10, spin);
        CHECK(sigset(number, count_signal) == SIG_HOLD && !is_blocked(number));
        CHECK(sighold(number) == 0 && is_blocked(number) && sigrelse(number) == 0 && !is_blocked(number));
        CHECK(sigblock(bit) == 0 && is_blocked(number));
        repeat_for(10, spin);
        CHECK(sigsetmask(0) == bit && !is_blocked(number));
        CHECK(sigignore(number) == 0 && ssignal(number, count_signal) == SIG_IGN && siginterrupt(number, 1) == 0);
        repeat_for(10, spin);
    }
    CHECK(seen == 0 && sigset(SIGKILL, count_signal) == SIG_ERR && sighold(0) == -1);
    CHECK(sighold(SIGSEGV) == 0 && raise(SIGSEGV) == 0 && seen == 0);
    CHECK(sigpause(SIGSEGV) == -1 && seen == 1 && is_blocked(SIGSEGV));
}

static void* keep_spinning(void* unused) {
    while (!seen) spin();
    return unused;
}

static void bare_action(void) {
    const unsigned long by_default[4] = {0};
    const pthread_t busy = start_thread(keep_spinning, 0);
    repeat_for(20, spin);
    CHECK(syscall(SYS_rt_sigaction, SIGTRAP, by_default, NULL, sizeof(long)) == 0);
    repeat_for(40, spin);
    seen = 1;
    join_thread(busy);
}

// The address space

static void limit_addresses(void) {
    const size_t size = 700 * kMiB;
    const rlim_t limit = 1000 * kMiB;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    void* block = malloc(size);
    CHECK(block != NULL);
    free(block);
    void* mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED && munmap(mapping, size) == 0);
}

static void address_limit(void) {
    limit_addresses();
    repeat_for(40, spin);
}

static void address_limit_in_child(void) {
    int status = 0;
    const pid_t child = fork();
    if (child == 0) limit_addresses();
    if (child == 0) _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {{"coroutines", coroutines},
                                  {"blocked-coroutine", blocked_coroutine},
                                  {"handler-stacks", handler_stacks},
                                  {"forgotten-stack", forgotten_stack},
                                  {"interrupted-sums", interrupted_sums},
                                  {"caught-overflow", caught_overflow},
                                  {"fatal-overflow", fatal_overflow},
                                  {"awaited-signals", awaited_signals},
                                  {"handled-signals", handled_signals},
                                  {"signals-past-a-worker", signals_past_a_worker},
                                  {"old-calls", old_calls},
                                  {"bare-action", bare_action},
                                  {"address-limit", address_limit},
                                  {"address-limit-in-child", address_limit_in_child}};
    table = early_table();
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
