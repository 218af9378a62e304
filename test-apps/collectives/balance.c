// balance [GENERATIONS [WALKERS_PER_RANK]]: diffusion Monte Carlo for a harmonic oscillator, with load balancing.
//
// Walkers die and split, so ranks drift apart. After every generation they allgather their populations and energies,
// all work out the same plan from them, and those with too many walkers send the excess to those with too few.
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static const double kTimeStep = 0.01;
enum { kHeadroom = 8, kToleratedPercent = 2 };

struct Load {
    double walkers;
    double energy;
};

struct Population {
    double* positions;
    double* next;
    int count;
    int capacity;
};

static double uniform(uint64_t* state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

static struct Load branch(struct Population* population, double trial_energy, uint64_t* random) {
    const double stride = sqrt(12 * kTimeStep);
    struct Load load = {0, 0};
    int born = 0;
    for (int walker = 0; walker < population->count; ++walker) {
        const double position = population->positions[walker] + stride * (uniform(random) - 0.5);
        const double potential = position * position / 2;
        int copies = (int)(1 - kTimeStep * (potential - trial_energy) + uniform(random));
        for (; copies > 0 && born < population->capacity; --copies) {
            population->next[born++] = position;
            load.energy += potential;
        }
    }
    *population = (struct Population){population->next, population->positions, born, population->capacity};
    load.walkers = born;
    return load;
}

// Pairs ranks above the mean with ranks below it, in rank order. Returns how many walkers move in all.
static long rebalance(struct Population* population, struct Load* loads, int mean, int rank, int size) {
    const int tolerated = mean * kToleratedPercent / 100;
    long moved = 0;
    int poor = 0;
    for (int rich = 0; rich < size; ++rich) {
        while (loads[rich].walkers > mean + tolerated) {
            while (poor < size && loads[poor].walkers >= mean) ++poor;
            if (poor == size) return moved;
            const int batch = (int)fmin(loads[rich].walkers - mean, mean - loads[poor].walkers);
            if (rank == rich) {
                population->count -= batch;
                MPI_Send(population->positions + population->count, batch, MPI_DOUBLE, poor, 0, MPI_COMM_WORLD);
            } else if (rank == poor) {
                MPI_Recv(population->positions + population->count, batch, MPI_DOUBLE, rich, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
                population->count += batch;
            }
            loads[rich].walkers -= batch;
            loads[poor].walkers += batch;
            moved += batch;
        }
    }
    return moved;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int generations = argc > 1 ? atoi(argv[1]) : 10000;
    const int target = argc > 2 ? atoi(argv[2]) : 500;

    const int capacity = kHeadroom * target;
    double* storage = calloc(2 * (size_t)capacity, sizeof *storage);
    struct Population population = {storage, storage + capacity, target, capacity};
    struct Load* loads = calloc((size_t)size, sizeof *loads);
    uint64_t random = 54321 + 977 * (uint64_t)rank;
    double trial_energy = 0;
    double energy_sum = 0;
    long moved = 0;
    for (int generation = 0; generation < generations; ++generation) {
        const struct Load mine = branch(&population, trial_energy, &random);
        MPI_Allgather(&mine, 2, MPI_DOUBLE, loads, 2, MPI_DOUBLE, MPI_COMM_WORLD);
        struct Load total = {0, 0};
        for (int other = 0; other < size; ++other) {
            total.walkers += loads[other].walkers;
            total.energy += loads[other].energy;
        }
        energy_sum += total.energy / total.walkers;
        trial_energy = total.energy / total.walkers + log(target * size / total.walkers);
        moved += rebalance(&population, loads, (int)total.walkers / size, rank, size);
    }
    if (rank == 0) printf("energy %.6f, walkers moved %ld\n", energy_sum / generations, moved);
    free(loads);
    free(storage);
    return MPI_Finalize();
}
