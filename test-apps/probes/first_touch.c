// Has threads on two sockets touch new blocks first, and prints for each pattern the percentage of pages that lie where
// first touch should have put them. CPU 0 must be on node 0, and CPU 2 on node 1.
#include <numaif.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/probes/pages.h"

typedef struct {
    char* block;
    size_t size;
    size_t share;  // the sockets take turns at so many bytes
    size_t first;  // the socket that has the first
} Array;

static Array arrays[16];
static size_t array_count;

static void run_on(size_t socket) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(2 * socket, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

static size_t owner(const Array* array, size_t at) {
    return (at / array->share + array->first) % 2;
}

static void* touch_own_shares(void* socket) {
    run_on((size_t)socket);
    for (const Array* array = arrays; array < arrays + array_count; ++array) {
        for (size_t at = 0; at < array->size; at += 4096) {
            if (owner(array, at) == (size_t)socket) array->block[at] = 1;
        }
    }
    return NULL;
}

static void print_local_share(const char* name) {
    static char nodes[1 << 15];
    size_t local = 0, all = 0;
    for (const Array* array = arrays; array < arrays + array_count; ++array) {
        write_nodes(nodes, array->block, array->size);
        for (size_t at = 0; at < array->size; at += 4096, ++all)
            local += nodes[at / 4096] == '0' + (int)owner(array, at);
    }
    printf("%s: %zu\n", name, 100 * local / all);
}

static void free_arrays(void) {
    while (array_count > 0) free(arrays[--array_count].block);
}

/// Each use is a call site of its own.
#define FILL(count, size, share, first)                                      \
    do {                                                                     \
        for (free_arrays(); array_count < (count); ++array_count)            \
            arrays[array_count] = (Array){malloc(size), size, share, first}; \
        const pthread_t other = start_thread(touch_own_shares, 1);           \
        touch_own_shares(0);                                                 \
        join_thread(other);                                                  \
    } while (0)

int main(void) {
    const size_t large = 64 * kMiB;
    run_on(0);
    FILL(16, kMiB, kMiB / 2, 0);
    print_local_share("halves of small arrays");
    for (int round = 0; round < 3; ++round) FILL(16, kMiB, kMiB, 0);
    FILL(16, kMiB, kMiB / 2, 0);
    print_local_share("after serial buffers");
    for (int round = 0; round < 3; ++round) FILL(16, kMiB, kMiB / 2, 1);
    print_local_share("recurring small arrays");

    for (int round = 0; round < 3; ++round) FILL(1, large, large, 0);
    FILL(1, large, large / 2, 0);
    print_local_share("after a serial input buffer");
    for (size_t round = 0; round < 3; ++round) FILL(1, large, large / 2, round % 2);
    print_local_share("changing owners");
    for (int round = 0; round < 3; ++round) FILL(1, large, 256 << 10, 0);
    sleep(2);
    print_local_share("fine shares, later");

    for (size_t round = 0; round < 4; ++round) {
        const unsigned long node = 1UL << round / 3;
        CHECK(syscall(SYS_set_mempolicy, MPOL_PREFERRED, &node, 64) == 0);
        for (free_arrays(); array_count < 4; ++array_count) {
            const size_t size = array_count == 0 ? large : 8 * kMiB;
            arrays[array_count] = (Array){memset(malloc(size), 1, size), size, size, round / 3};
        }
    }
    print_local_share("preferred node");
}
