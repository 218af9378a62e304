// Allocates in ways that an allocator could make costly or lose track of, and prints its peak resident memory in MiB.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static void sparse_calloc(void) {
    for (int round = 0; round < 4; ++round) {
        char* table = calloc(256, kMiB);
        CHECK(table != NULL && table[kMiB] == 0);
        table[kMiB] = 1;
        free(table);
    }
}

static void sparse_realloc(void) {
    char* table = malloc(256 * kMiB);
    table[kMiB] = 1;
    void* neighbour = malloc(4 * kMiB);
    char* grown = realloc(table, 300 * kMiB);
    CHECK(grown != NULL && grown[kMiB] == 1);
    free(neighbour);
}

static void large_then_small(void) {
    check_and_free(marked_block(200 * kMiB, 0), 200 * kMiB, 0);
    for (size_t count = 0; count < 200 * kMiB / 1000; ++count) marked_block(1000, count);
}

// The last small block keeps the C library from giving the others' pages back, but it can put larger blocks there.
static void small_then_larger(size_t size) {
    enum { kCount = 200000, kSize = 1000 };
    static void* blocks[kCount];
    for (size_t index = 0; index < kCount; ++index) blocks[index] = marked_block(kSize, index);
    for (size_t index = 0; index + 1 < kCount; ++index) check_and_free(blocks[index], kSize, index);
    for (size_t count = 0; count < 180 * kMiB / size; ++count) marked_block(size, count);
}

static void small_then_rows(void) {
    small_then_larger(9000);
}

static void small_then_arrays(void) {
    small_then_larger(100000);
}

static void small_then_one(void) {
    small_then_larger(180 * kMiB);
}

enum { kRows = 25000, kRowSize = 9000, kNodes = 180000, kNodeSize = 1000 };

// Nine in ten of the blocks are freed again.
__attribute__((noinline)) static void make_and_thin_out(size_t count, size_t size) {
    void** blocks = calloc(count, sizeof *blocks);
    for (size_t index = 0; index < count; ++index) blocks[index] = marked_block(size, index);
    for (size_t index = 0; index < count; ++index) {
        if ((index * 2654435761U >> 12) % 10 != 0) check_and_free(blocks[index], size, index);
    }
}

static void rows_then_nodes(void) {
    make_and_thin_out(kRows, kRowSize);
    make_and_thin_out(kNodes, kNodeSize);
}

static void nodes_then_rows(void) {
    make_and_thin_out(kNodes, kNodeSize);
    make_and_thin_out(kRows, kRowSize);
}

__attribute__((noinline)) void build_tree(int depth) {
    if (depth == 0) {
        free(malloc(32));
        return;
    }
    build_tree(depth - 1);
    build_tree(depth - 1);
    build_tree(depth - 1);
    build_tree(depth - 1);
}

static void recursion(void) {
    build_tree(10);
}

// As a pool of worker processes is ended.
static void killed_worker(void) {
    if (fork() == 0) {
        for (size_t count = 0; count < 100; ++count) {
            marked_block(kMiB, count);
            usleep(2000);
        }
        raise(SIGTERM);
    }
    wait(NULL);
}

__attribute__((noinline)) void* make_table(size_t size) {
    return marked_block(size, 0);
}

static void resized_elsewhere(void) {
    check_and_free(realloc(make_table(kMiB), 2 * kMiB), kMiB, 0);
}

// The table stays, since only the count of pages at the exit is certain to take place.
static void fill_half_a_gib(void) {
    make_table(512 * kMiB);
}

static void killed_later(void) {
    make_table(10 * kMiB);
    sleep(5);
    raise(SIGKILL);
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {{"sparse-calloc", sparse_calloc},       {"sparse-realloc", sparse_realloc},
                                  {"large-then-small", large_then_small}, {"recursion", recursion},
                                  {"killed-worker", killed_worker},       {"resized-elsewhere", resized_elsewhere},
                                  {"half-a-gib", fill_half_a_gib},        {"killed-later", killed_later},
                                  {"rows-then-nodes", rows_then_nodes},   {"nodes-then-rows", nodes_then_rows},
                                  {"small-then-rows", small_then_rows},   {"small-then-arrays", small_then_arrays},
                                  {"small-then-one", small_then_one}};
    run_named(argc, argv, scenarios, COUNT(scenarios));
    printf("%ld\n", status_kib("VmHWM:") / 1024);
    return 0;
}
