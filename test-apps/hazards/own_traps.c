// Uses the signals that a sampler needs, or waits in the kernel, while it keeps the CPU busy: own_traps SCENARIO.
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static volatile sig_atomic_t seen;
static sigjmp_buf escape;
static volatile char* guarded;

static void compute(long microseconds) {
    static _Thread_local volatile char* table;
    if (table == NULL) table = calloc(1, kMiB);
    const clock_t end = clock() + microseconds;
    while (clock() < end) {
        for (size_t index = 0; index < 20000; ++index) table[index * 4099 % kMiB] += 1;
    }
}

static bool is_blocked(int signal) {
    sigset_t now;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &now) == 0);
    return sigismember(&now, signal);
}

static void set_blocked(int signal, bool blocked) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    CHECK(sigprocmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &one, NULL) == 0);
}

static void count_signal(int signal) {
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    if (!sigismember(&now, signal)) abort();
    ++seen;
}

static void profiling_timer(void) {
    signal(SIGPROF, count_signal);
    const struct itimerval often = {{0, 1000}, {0, 1000}};
    CHECK(setitimer(ITIMER_PROF, &often, NULL) == 0);
    while (seen < 30) compute(1000);
}

static void breakpoints(void) {
    CHECK(signal(SIGTRAP, count_signal) == SIG_DFL);
    for (int round = 1; round <= 100; ++round) {
        compute(1000);
#ifdef __x86_64__
        __asm__ volatile("int3");
#else
        raise(SIGTRAP);
#endif
        CHECK(seen == round);
    }
    CHECK(raise(SIGTRAP) == 0 && seen == 101);
    CHECK(signal(SIGTRAP, SIG_IGN) == count_signal);
    raise(SIGTRAP);
    compute(20000);
}

static void leave_handler(int signal, siginfo_t* info, void* context) {
    char here = 0;
    stack_t stack;
    CHECK(signal == SIGSEGV && info->si_addr == guarded && context != NULL && is_blocked(SIGSEGV) &&
          is_blocked(SIGUSR1));
    CHECK(sigaltstack(NULL, &stack) == 0 && (size_t)(&here - (char*)stack.ss_sp) < stack.ss_size);
    siglongjmp(escape, 1);
}

static void guard_page(void) {
    guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const stack_t stack = {.ss_sp = malloc(kMiB), .ss_size = kMiB};
    struct sigaction action = {.sa_sigaction = leave_handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
    for (seen = 0; seen < 20000; ++seen) {
        if (sigsetjmp(escape, 1) == 0) *guarded = 1;
        CHECK(!is_blocked(SIGSEGV));
    }
    CHECK(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_sigaction == leave_handler);
}

static void* compute_and_show_mask(void* unused) {
    compute(50000);
    for (int signal = 1; signal < NSIG; ++signal) printf("%d", is_blocked(signal));
    return unused;
}

static void blocked(void) {
    signal(SIGTRAP, count_signal);
    set_blocked(SIGTRAP, true);
    raise(SIGTRAP);
    compute_and_show_mask(NULL);
    sigset_t all;
    CHECK(seen == 0 && sigpending(&all) == 0 && sigismember(&all, SIGTRAP));
    set_blocked(SIGTRAP, false);
    CHECK(seen == 1);

    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    join_thread(start_thread(compute_and_show_mask, 0));
    int taken = 0;
    CHECK(kill(getpid(), SIGTRAP) == 0 && sigwait(&all, &taken) == 0 && taken == SIGTRAP && seen == 1);
}

static void suspended(void) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGTRAP, count_signal);
    set_blocked(SIGTRAP, true);
    for (int round = 1; round <= 5; ++round) {
        raise(SIGTRAP);
        compute(10000);
        while (seen < round) sigsuspend(&none);
        CHECK(is_blocked(SIGTRAP));
    }
}

static void* keep_busy(void* unused) {
    while (!seen) compute(1000);
    return unused;
}

// None of these waits is restarted after a handler has run.
static void waits(void) {
    const pthread_t busy = start_thread(keep_busy, 0);
    for (int round = 0; round < 100; ++round) {
        compute(700);
        CHECK(poll(NULL, 0, 1) == 0);
        CHECK(nanosleep(&(struct timespec){0, 100000}, NULL) == 0);
    }
    seen = 1;
    join_thread(busy);
}

static void crash_reporter(int number) {
    if (write(STDOUT_FILENO, "crashed\n", 8) < 0) _exit(1);
    signal(number, SIG_DFL);
    raise(number);
    if (write(STDOUT_FILENO, "leaving\n", 8) < 0) _exit(1);
}

static void crash(void) {
    signal(SIGSEGV, crash_reporter);
    compute(20000);
    *guarded = 1;
}

static void fault_while_blocked(void) {
    signal(SIGSEGV, crash_reporter);
    set_blocked(SIGSEGV, true);
    *guarded = 1;
}

static void unhandled_trap(void) {
    compute(20000);
    raise(SIGTRAP);
}

// A timer or a trap flag that outlived the exec would kill the next program.
static void become_another(void) {
    compute(30000);
    execle("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done; echo done", NULL,
           (char*[]){NULL});
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {{"profiling-timer", profiling_timer},
                                  {"breakpoints", breakpoints},
                                  {"guard-page", guard_page},
                                  {"blocked", blocked},
                                  {"suspended", suspended},
                                  {"waits", waits},
                                  {"crash", crash},
                                  {"fault-while-blocked", fault_while_blocked},
                                  {"unhandled-trap", unhandled_trap},
                                  {"exec", become_another}};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
