// A time loop whose steps, phases and lifetimes are known: known_loop SCENARIO STEPS. It sleeps where a real one works.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#define KEPT __attribute__((noinline)) static

static const unsigned kMillisecond = 1000;

KEPT void* make_mesh(void) {
    return malloc(24 * kMiB);
}

// A loop too, but one that ends early.
KEPT void read_input(void) {
    for (int file = 0; file < 7; ++file) {
        void* buffer = malloc(100000);
        usleep(kMillisecond);
        free(buffer);
    }
}

KEPT void push(void) {
    for (int box = 0; box < 4; ++box) {
        void* scratch = malloc(3 * kMiB);
        usleep(3 * kMillisecond);
        free(scratch);
    }
}

KEPT void solve(void) {
    void* scratch = malloc(kMiB / 2);
    usleep(4 * kMillisecond);
    free(scratch);
}

// Each block lives for five steps, which is less than a tenth of a long run.
KEPT void remember(int step) {
    static void* recent[5];
    free(recent[step % 5]);
    recent[step % 5] = malloc(kMiB);
}

KEPT void write_snapshot(void) {
    free(malloc(200000));
}

KEPT void advance(int step) {
    remember(step);
    push();
    solve();
    if (step % 10 == 9) write_snapshot();
}

KEPT void advance_quietly(void) {
    usleep(2 * kMillisecond);
}

// Beyond the first 511 blocks of one place, which a profile always records.
KEPT void advance_with_a_small_block(void) {
    free(malloc(40));
    usleep(4 * kMillisecond);
}

static int steps;
static pthread_barrier_t barrier;

static void* work_in_a_team(void* unused) {
    for (int step = 0; step < steps; ++step) {
        advance_quietly();
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void run_team(void) {
    pthread_barrier_init(&barrier, NULL, 3);
    const pthread_t others[] = {start_thread(work_in_a_team, 0), start_thread(work_in_a_team, 0)};
    work_in_a_team(NULL);
    for (size_t index = 0; index < COUNT(others); ++index) join_thread(others[index]);
}

static void run_plugin(const char* path) {
    for (int load = 0; load < 2; ++load) {
        void* plugin = open_plugin(path, RTLD_NOW);
        sleep(2);  // as it would read its input
        for (int step = 0; step < steps; ++step) plugin_function(plugin, "work")();
        CHECK(dlclose(plugin) == 0);
    }
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    const char* scenario = argv[1];
    steps = atoi(argv[2]);
    static char output[BUFSIZ];  // else the first step would allocate one
    CHECK(setvbuf(stdout, output, _IOFBF, sizeof output) == 0);
    void* mesh = make_mesh();
    read_input();
    if (strcmp(scenario, "team") == 0) run_team();
    if (strchr(scenario, '/') != NULL) run_plugin(scenario);
    for (int step = 0; step < steps; ++step) {
        if (strcmp(scenario, "allocating") == 0) advance(step);
        if (strcmp(scenario, "quiet") == 0) advance_quietly();
        if (strcmp(scenario, "small") == 0) advance_with_a_small_block();
        printf("step %d\n", step);
    }
    free(mesh);
    return 3;
}
