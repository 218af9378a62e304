// Arrays of 8 MiB that each need another place on a machine with several nodes: known_needs THREADS SECONDS.
// Each thread works for that much CPU time, on a CPU of its own where there are enough, as far apart as they can be.
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#define NAMED __attribute__((noinline))

enum { kWords = 1 << 20, kRounds = 50000, kMostThreads = 8 };

static volatile uint64_t *table, *own_table, *tally, *grid;
static size_t threads;
static double seconds;
static uint64_t pid;

#define MAKER(name, first_word)                                                               \
    NAMED void make_##name(void) {                                                            \
        (name) = malloc(kWords * sizeof(uint64_t));                                           \
        for (size_t index = 0; index < kWords; ++index) (name)[index] = (first_word) + index; \
    }

MAKER(table, 7)        // read by all threads, and the same in every process
MAKER(own_table, pid)  // read by all threads, and different in every process
MAKER(tally, 0)        // written by all threads, though it stays the same in every process

// Each thread fills and uses its own part.
NAMED void make_grid(void) {
    grid = malloc(kWords * sizeof(uint64_t));
}

static void settle(size_t thread) {
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(thread * (size_t)cpus / threads, &one);
    if (threads > 1) sched_setaffinity(0, sizeof one, &one);  // a container may refuse
}

static void* work(void* number) {
    const size_t thread = (size_t)number;
    const size_t part = kWords / threads;
    settle(thread);
    for (size_t index = 0; index < part; ++index) grid[thread * part + index] = pid;
    uint64_t state = thread + 1;
    for (struct timespec used = {0}; (double)used.tv_sec + (double)used.tv_nsec / 1e9 < seconds;) {
        for (int round = 0; round < kRounds; ++round) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            const uint64_t sum = table[(state >> 20) % kWords] + own_table[(state >> 30) % kWords];
            tally[(state >> 40) % kWords] += 0;
            grid[thread * part + (state >> 44) % part] += sum;
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    threads = (size_t)atoi(argv[1]);
    seconds = atof(argv[2]);
    pid = (uint64_t)getpid();
    CHECK(threads >= 1 && threads <= kMostThreads);
    make_table();
    make_own_table();
    make_tally();
    make_grid();
    pthread_t others[kMostThreads];
    for (size_t thread = 1; thread < threads; ++thread) others[thread] = start_thread(work, thread);
    work(NULL);
    for (size_t thread = 1; thread < threads; ++thread) join_thread(others[thread]);
    puts("done");
    return 0;
}
