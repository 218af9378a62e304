// Usage: malloc_loop THREADS PAIRS
// Each thread makes PAIRS pairs of a small malloc and free, under `allocate_nodes` and some 12 frames deep.
// Prints the nanoseconds that a pair took in the slowest thread.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "test-apps/hazards/common.h"

enum { kLive = 64, kMostThreads = 256, kDepth = 8 };

static size_t pairs;
static double seconds[kMostThreads];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Keeps 64 blocks of 16 to 256 bytes alive, and replaces the oldest with one of another size.
__attribute__((noipa)) static void allocate_nodes(void) {
    char* live[kLive] = {0};
    for (size_t index = 0; index < pairs; ++index) {
        char** slot = &live[index % kLive];
        free(*slot);
        *slot = malloc(16 + (index * 2654435761U >> 12) % 16 * 16);
        **slot = 1;
    }
    for (size_t index = 0; index < kLive; ++index) free(live[index]);
}

// Never called: a rule can name it, and so make the allocator look at every site and take none.
__attribute__((noipa, used)) static void* allocate_table(void) {
    return malloc(64);
}

__attribute__((noipa)) static void descend(int depth) {
    depth > 0 ? descend(depth - 1) : allocate_nodes();
}

static void* work(void* number) {
    const double start = now();
    descend(kDepth);
    seconds[(size_t)number] = now() - start;
    return NULL;
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    const size_t count = strtoul(argv[1], NULL, 10);
    pairs = strtoul(argv[2], NULL, 10);
    CHECK(count >= 1 && count <= kMostThreads && pairs >= 1);

    pthread_t threads[kMostThreads];
    for (size_t number = 1; number < count; ++number) threads[number] = start_thread(work, number);
    work(0);
    double slowest = seconds[0];
    for (size_t number = 1; number < count; ++number) {
        join_thread(threads[number]);
        if (seconds[number] > slowest) slowest = seconds[number];
    }
    printf("%.3f\n", slowest * 1e9 / (double)pairs);
}
