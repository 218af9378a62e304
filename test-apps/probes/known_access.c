// Two threads use arrays in known ways, each for the given CPU time: known_access SECONDS.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <time.h>

#include "test-apps/hazards/common.h"

#define KEPT __attribute__((noinline)) static
// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function
#define MAKER(name)                                                              \
    KEPT volatile uint64_t* make_##name(size_t count) {                          \
        uint64_t* words = malloc(count * sizeof *words);                         \
        for (size_t index = 0; index < count; ++index) words[index] = index * 7; \
        return words;                                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

MAKER(hot_table)
MAKER(cold_table)
MAKER(unused_table)
MAKER(tally)
MAKER(grid)
MAKER(counters)

enum { kWords = 1 << 17, kTallyWords = 1 << 14 };

static volatile uint64_t *hot_table, *cold_table, *tally, *grid, *counters;
static double seconds;

static uint64_t next_random(uint64_t state) {
    return state * 6364136223846793005U + 1442695040888963407U;
}

KEPT uint64_t look_up(uint64_t state) {
    uint64_t sum = 0;
    for (int round = 0; round < 20000; ++round) {
        state = next_random(state);
        sum += hot_table[(state >> 20) % kWords] + hot_table[(state >> 40) % kWords];
        if (round % 4 == 0) sum += cold_table[(state >> 30) % kWords];
    }
    return state + sum % 2;
}

KEPT void score(uint64_t state) {
    for (int round = 0; round < 20000; ++round) {
        state = next_random(state);
        __atomic_fetch_add(&tally[(state >> 40) % kTallyWords], 1, __ATOMIC_RELAXED);
    }
}

KEPT void sweep(size_t thread) {
    for (size_t index = thread * kWords / 2; index < (thread + 1) * kWords / 2; ++index) grid[index] += 1;
}

KEPT void count(size_t thread) {
    for (int round = 0; round < 100000; ++round) counters[thread] += 1;
}

KEPT uint64_t step(size_t thread, uint64_t state) {
    state = look_up(state);
    score(state);
    sweep(thread);
    count(thread);
    return state;
}

static int work(void* number) {
    uint64_t state = (uintptr_t)number + 1;
    struct timespec used = {0};
    while ((double)used.tv_sec + (double)used.tv_nsec / 1e9 < seconds) {
        state = step((uintptr_t)number, state);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return 0;
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    seconds = atof(argv[1]);
    hot_table = make_hot_table(kWords);
    cold_table = make_cold_table(kWords);
    CHECK(make_unused_table(kWords) != NULL);
    tally = make_tally(kTallyWords);
    grid = make_grid(kWords);
    counters = make_counters(2);
    thrd_t other;  // of C11, whose threads do not start in pthread_create
    CHECK(thrd_create(&other, work, (void*)1) == thrd_success);
    work(NULL);
    CHECK(thrd_join(other, NULL) == thrd_success);
    puts("done");
    return 0;
}
