// Usage: malloc_patterns PATTERN
// The usual trials of an allocator, of four million blocks each. Prints the nanoseconds that a malloc and free took.

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "test-apps/hazards/common.h"

enum { kPairs = 1 << 22, kBatch = 256, kBatches = 16, kLive = 4096, kPairsOfAThread = 4096 };

static uint32_t scrambled(size_t index) {
    return (uint32_t)((index * 0x9e3779b97f4a7c15U ^ index * index) * 0xbf58476d1ce4e5b9U >> 32);
}

static void* touched_block(size_t size) {
    char* block = malloc(size);
    *block = 1;
    return block;
}

static void* batches[kBatches][kBatch];
static atomic_size_t produced;
static atomic_size_t consumed;

static void* consume(void* unused) {
    for (size_t batch = 0; batch < kPairs / kBatch; consumed = ++batch) {
        while (produced == batch) sched_yield();
        for (size_t index = 0; index < kBatch; ++index) free(batches[batch % kBatches][index]);
    }
    return unused;
}

// One thread allocates blocks of 16 to 256 bytes, and another frees them.
static void producer(void) {
    const pthread_t consumer = start_thread(consume, 0);
    for (size_t batch = 0; batch < kPairs / kBatch; produced = ++batch) {
        while (batch - consumed == kBatches) sched_yield();
        for (size_t index = 0; index < kBatch; ++index)
            batches[batch % kBatches][index] = touched_block(16 + scrambled(batch + index) % 16 * 16);
    }
    join_thread(consumer);
}

static void* live[2][kLive];

// Sizes are spread evenly over `doublings` of 16 bytes.
static void replace_at_random(void** blocks, size_t first, size_t count, unsigned doublings) {
    for (size_t index = first; index < first + count; ++index) {
        const uint32_t random = scrambled(index);
        const size_t least = (size_t)16 << (random >> 24) % doublings;
        free(blocks[random % kLive]);
        blocks[random % kLive] = touched_block(least + (random >> 12) % least);
    }
}

static void many_sizes(void) {
    replace_at_random(live[0], 0, kPairs, 10);
}

static void* work_briefly(void* number) {
    replace_at_random(live[(size_t)number % 2], (size_t)number * kPairsOfAThread, kPairsOfAThread, 4);
    return NULL;
}

// Two threads at a time, each of which takes over the blocks of one that has ended.
static void short_threads(void) {
    for (size_t number = 0; number < kPairs / kPairsOfAThread; number += 2) {
        const pthread_t threads[] = {start_thread(work_briefly, number), start_thread(work_briefly, number + 1)};
        join_thread(threads[0]);
        join_thread(threads[1]);
    }
}

int main(int argc, char** argv) {
    const Scenario patterns[] = {{"producer", producer}, {"many-sizes", many_sizes}, {"short-threads", short_threads}};
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    run_named(argc, argv, patterns, COUNT(patterns));
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.3f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / kPairs);
}
