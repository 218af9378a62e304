// Uses memory in ways in which an allocator with huge pages or a pool has made ordinary programs worse. Each scenario
// checks what it reads. At the end the program prints its peak resident memory, in MiB.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static const size_t kLarge = 192 << 20;

/// Long enough for a helper thread to have looked at the memory twice.
static void linger(void) {
    usleep(900 * 1000);
}

static void* filled(size_t size) {
    void* block = malloc(size);
    CHECK(block != NULL);
    return memset(block, 1, size);
}

static size_t scattered(size_t index, size_t size) {
    return index * 0x9e3779b97f4a7c15 % size;
}

static void sparse_table(void) {
    char* table = calloc(1024, kMiB);
    for (size_t key = 0; key < 2000; ++key) ++table[scattered(key, 1024 * kMiB)];
    linger();
}

static void scanned_table(void) {
    char* table = calloc(1, kLarge);
    size_t found = 0;
    for (size_t at = 0; at < kLarge; at += kMiB) table[at] = 1;
    for (size_t at = 0; at < kLarge; at += 4096) found += (size_t)table[at];
    CHECK(found == kLarge / kMiB);
    linger();
}

static void roomy_buffers(void) {
    for (int line = 0; line < 1000; ++line) snprintf(malloc(kMiB * (size_t)(1 + line % 4)), 32, "line %d", line);
    linger();
}

static void sparse_jobs(void) {
    for (size_t job = 0; job < 200; ++job) {
        char* tables[8];
        for (size_t index = 0; index < COUNT(tables); ++index) {
            const size_t size = index == 0 ? kLarge : 16 * kMiB;
            tables[index] = index % 2 ? malloc(size) : calloc(1, size);
            for (size_t key = 0; key < 20; ++key) tables[index][scattered(job * 20 + key, size)] = 1;
        }
        for (size_t index = 0; index < COUNT(tables); ++index) free(tables[index]);
    }
}

/// One site fills its first blocks, and then keeps many that it hardly touches.
static void site_turns_sparse(void) {
    for (size_t round = 0; round < 20; ++round) {
        char* block = malloc(64 * kMiB);
        for (size_t at = 0; at < 64 * kMiB; at += round < 4 ? 64 : kMiB) block[at] = 1;
        if (round < 4) free(block);
    }
}

/// The same, while the program grows elsewhere.
static void sparse_beside_growth(void) {
    for (size_t round = 0; round < 4; ++round) {
        char* block = malloc(kLarge);
        for (size_t at = 0; at < kLarge; at += round < 3 ? 64 : kMiB) block[at] = 1;
        if (round < 3) free(block);
    }
    for (size_t count = 0; count < kLarge / kMiB; ++count, usleep(10000)) filled(kMiB);
}

static void temporaries_then_own_mapping(void) {
    for (int round = 0; round < 4; ++round) free(filled(kLarge));
    char* own = mmap(NULL, kLarge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < kLarge; at += kMiB, usleep(10000)) memset(own + at, 1, kMiB);
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_done;

static void* work_once(void* size) {
    void* blocks[8];
    pthread_mutex_lock(&turn);
    for (size_t index = 0; index < COUNT(blocks); ++index) blocks[index] = filled((size_t)size >> index % 4);
    for (size_t index = 0; index < COUNT(blocks); ++index) free(blocks[index]);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&all_done);
    return NULL;
}

static void idle_threads(void) {
    enum { kThreads = 1000 };
    pthread_barrier_init(&all_done, NULL, kThreads + 1);
    for (size_t count = 0; count < kThreads; ++count) start_thread(work_once, count % 2 ? 256 << 10 : 30000);
    pthread_barrier_wait(&all_done);
}

static void shrunk_blocks(void) {
    for (int count = 0; count < 100; ++count) CHECK(realloc(filled(4 * kMiB), 2 * kMiB + 100) != NULL);
}

static void grown_sparse_blocks(void) {
    char* blocks[200] = {0};
    for (size_t size = kMiB; size <= 8 * kMiB; size *= 2) {
        for (size_t index = 0; index < COUNT(blocks); ++index) {
            blocks[index] = realloc(blocks[index], size);
            CHECK(size == kMiB || blocks[index][size / 2 - 1] == 1);
            blocks[index][size - 1] = 1;
        }
    }
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {{"sparse-table", sparse_table},
                                  {"scanned-table", scanned_table},
                                  {"roomy-buffers", roomy_buffers},
                                  {"sparse-jobs", sparse_jobs},
                                  {"site-turns-sparse", site_turns_sparse},
                                  {"sparse-beside-growth", sparse_beside_growth},
                                  {"temporaries-then-own-mapping", temporaries_then_own_mapping},
                                  {"idle-threads", idle_threads},
                                  {"shrunk-blocks", shrunk_blocks},
                                  {"grown-sparse-blocks", grown_sparse_blocks}};
    run_named(argc, argv, scenarios, COUNT(scenarios));
    printf("%ld\n", status_kib("VmHWM:") / 1024);
    return 0;
}
