// main waits for signals that would kill any thread which left them unblocked, and then allocates under a fast
// timer whose signal interrupts system calls.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static volatile sig_atomic_t ticks;

static void tick(int number) {
    (void)number;
    ticks = ticks + 1;
}

int main(void) {
    churn(0, 200);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    for (int round = 0; round < 20; ++round) {
        kill(getpid(), SIGTERM);
        usleep(1000);
        int number = 0;
        CHECK(sigwait(&awaited, &number) == 0 && number == SIGTERM);
    }

    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    for (size_t round = 0; round < 30 || ticks < 100; ++round) {
        churn(round * 100, 100);
        check_and_free(marked_block(4 * kMiB, round), 4 * kMiB, round);
    }
    puts("done");
}
