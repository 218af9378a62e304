// Random lookups in a table of which each NUMA node has a copy, scored into a tally that is spread over all nodes.

#include <inttypes.h>
#include <memplace/replicas.h>
#include <stdio.h>
#include <stdlib.h>

enum { kPoints = 1 << 22, kCells = 1 << 16, kParticles = 2000, kLookups = 100 };

static void check(int succeeded) {
    if (succeeded) return;
    fprintf(stderr, "replicated-lookup: %s\n", memplace_replicas_error());
    exit(1);
}

static uint64_t next_random(uint64_t state) {
    return state * 6364136223846793005U + 1442695040888963407U;
}

static memplace_replicaset* make_table(void) {
    const size_t size = kPoints * sizeof(uint64_t);
    uint64_t* table = malloc(size);
    if (table == NULL) abort();
    for (uint64_t point = 0; point < kPoints; ++point) table[point] = next_random(point) >> 40;

    memplace_replicaset* set = NULL;
    check(memplace_replicaset_create(&set, size, MEMPLACE_BEST_LATENCY) == MEMPLACE_REPLICAS_OK);
    check(memplace_replicaset_init(set, table) == MEMPLACE_REPLICAS_OK);
    free(table);
    return set;
}

int main(void) {
    memplace_replicaset* set = make_table();
    memplace_area* spread = NULL;
    check(memplace_area_create(&spread, "interleave", NULL) == MEMPLACE_REPLICAS_OK);
    uint64_t* tally = memplace_area_allocate(spread, kCells * sizeof *tally);
    check(tally != NULL);

#pragma omp parallel for
    for (int particle = 0; particle < kParticles; ++particle) {
        const uint64_t* table = memplace_replicaset_closest(set);
        uint64_t state = (uint64_t)particle;
        for (int lookup = 0; lookup < kLookups; ++lookup) {
            state = next_random(state);
#pragma omp atomic
            tally[(state >> 20) % kCells] += table[(state >> 40) % kPoints];
        }
    }

    uint64_t total = 0;
    for (size_t cell = 0; cell < kCells; ++cell) total += tally[cell];
    printf("copies: %d\ntotal: %" PRIu64 "\n", memplace_replicaset_copies(set), total);
    memplace_area_destroy(spread);
    memplace_replicaset_destroy(set);
}
