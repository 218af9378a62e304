// walkers [STEPS [WALKERS_PER_RANK]]: particle transport through a slab, as random walkers on a lattice.
//
// Walkers start in the middle, and are absorbed or leak out at either face. After every step the ranks reduce their
// tallies to rank 0, which keeps the history and tells them whether the source fires again.
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kHalfWidth = 24, kAbsorbedOneIn = 512 };
enum { kAlive, kAbsorbed, kLeaked, kSquaredDistance, kTallies };

static uint64_t next_random(uint64_t* state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

// Returns how many are left, at the front of `positions`.
static int step_walkers(int* positions, int alive, uint64_t* random, int64_t* tallies) {
    int kept = 0;
    for (int walker = 0; walker < alive; ++walker) {
        const uint64_t draw = next_random(random);
        const int position = positions[walker] + (int)(draw & 2) - 1;
        if ((draw >> 2) % kAbsorbedOneIn == 0) {
            ++tallies[kAbsorbed];
        } else if (abs(position) > kHalfWidth) {
            ++tallies[kLeaked];
        } else {
            positions[kept++] = position;
            tallies[kSquaredDistance] += position * position;
        }
    }
    tallies[kAlive] = kept;
    return kept;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int steps = argc > 1 ? atoi(argv[1]) : 10000;
    const int capacity = argc > 2 ? atoi(argv[2]) : 1000;

    int* positions = calloc((size_t)capacity, sizeof *positions);
    int alive = capacity;
    uint64_t random = 12345 + 977 * (uint64_t)rank;
    int64_t history[kTallies] = {0};
    for (int step = 0; step < steps; ++step) {
        int64_t tallies[kTallies] = {0};
        int64_t totals[kTallies] = {0};
        alive = step_walkers(positions, alive, &random, tallies);
        MPI_Reduce(tallies, totals, kTallies, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
        for (int tally = 0; tally < kTallies; ++tally) history[tally] += totals[tally];

        int fire = totals[kAlive] < (int64_t)capacity * size * 9 / 10;
        MPI_Bcast(&fire, 1, MPI_INT, 0, MPI_COMM_WORLD);
        while (fire && alive < capacity) positions[alive++] = 0;
    }
    if (rank == 0) {
        printf("absorbed %" PRId64 ", leaked %" PRId64 ", mean squared distance %.6f\n", history[kAbsorbed],
               history[kLeaked], (double)history[kSquaredDistance] / (double)history[kAlive]);
    }
    free(positions);
    return MPI_Finalize();
}
