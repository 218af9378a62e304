// Patterns of allocation on which an allocator's choices show in the time. Each prints a checksum. Before that,
// `random-reads` prints its nanoseconds for each read and the percentage of its array that is on huge pages.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/probes/pages.h"

static uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
}

/// Sixteen arrays of 2 MiB, walked in step.
static uint64_t stencil(void) {
    enum { kFields = 8, kCells = 1 << 18 };
    double *from[kFields], *to[kFields];
    for (int field = 0; field < kFields; ++field) {
        from[field] = malloc(kCells * sizeof(double));
        to[field] = calloc(kCells, sizeof(double));
        for (int cell = 0; cell < kCells; ++cell) from[field][cell] = cell % 7 + field;
    }
    for (int step = 0; step < 400; ++step) {
        for (int cell = 0; cell < kCells; ++cell) {
            double sum = 0;
            for (int field = 0; field < kFields; ++field) sum += from[field][cell];
            for (int field = 0; field < kFields; ++field) to[field][cell] = from[field][cell] / 2 + sum;
        }
    }
    return (uint64_t)to[kFields - 1][kCells - 1];
}

/// A thousand live blocks from 32 KiB to 2 MiB, replaced at random.
static uint64_t mixed_sizes(void) {
    static char* blocks[1000];
    uint64_t sum = 0;
    for (int step = 0; step < 20000; ++step) {
        char** slot = &blocks[next_random() % COUNT(blocks)];
        const size_t size = ((size_t)32768 << next_random() % 7) + next_random() % 32768;
        free(*slot);
        *slot = memset(malloc(size), 1, size);
        sum += size;
    }
    return sum;
}

/// A buffer of 1 MiB for each small job, which uses 16 KiB of it.
static uint64_t scratch(void) {
    uint64_t sum = 0;
    for (int job = 0; job < 1000 * 1000; ++job) {
        char* buffer = memset(malloc(kMiB), job, 16 << 10);
        sum += (unsigned char)buffer[job % 1000];
        free(buffer);
    }
    return sum;
}

static uint64_t growth(void) {
    static char* blocks[500];
    const size_t step = 64 << 10;
    for (size_t size = step; size <= 2 * kMiB; size += step) {
        for (size_t index = 0; index < COUNT(blocks); ++index)
            memset((blocks[index] = realloc(blocks[index], size)) + size - step, 1, step);
    }
    return (uint64_t)blocks[0][0];
}

static uint64_t sparse_jobs(void) {
    uint64_t sum = 0;
    for (int job = 0; job < 1000; ++job) {
        char* table = calloc(256, kMiB);
        for (int key = 0; key < 200; ++key) sum += (uint64_t)++table[next_random() % (256 * kMiB)];
        free(table);
    }
    return sum;
}

static uint64_t random_reads(void) {
    enum { kReads = 20 * 1000 * 1000 };
    const size_t size = 1024 * kMiB;
    const unsigned char* array = memset(malloc(size), 1, size);
    sleep(3);
    const long huge_kib = mapping_kib("AnonHugePages:", array, size);
    const clock_t start = clock();
    uint64_t sum = 0;
    for (int read = 0; read < kReads; ++read) sum += array[next_random() % size];
    printf("%f %f\n", (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / kReads,
           (double)huge_kib * 1024 * 100 / (double)size);
    return sum;
}

int main(int argc, char** argv) {
    const struct {
        const char* name;
        uint64_t (*run)(void);
    } patterns[] = {{"stencil", stencil}, {"mixed-sizes", mixed_sizes}, {"scratch", scratch},
                    {"growth", growth},   {"sparse-jobs", sparse_jobs}, {"random-reads", random_reads}};
    for (size_t index = 0; index < COUNT(patterns); ++index) {
        if (argc != 2 || strcmp(argv[1], patterns[index].name) != 0) continue;
        printf("%llu\n", (unsigned long long)patterns[index].run());
        return 0;
    }
    return 2;
}
