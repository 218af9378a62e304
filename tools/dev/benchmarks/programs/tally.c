/* Times tally scoring on two ranks, for the tally suite. Rank 0 computes and prints one number or more for each WAY.
 *
 *   tally-bench overhead   BINS BYTES PARTICLES WAY...  seconds without scoring, with it, and inside the calls
 *   tally-bench throughput BINS BYTES EVENTS    WAY...  seconds until all events are in their bins
 *   tally-bench memory     BINS BYTES EVENTS    WAY     peak resident bytes of the compute rank and of the server
 *
 * A WAY is packed, nonblocking, blocking, local (no server), or for throughput also accumulate (MPI_Accumulate).
 * Events go to random cells of BYTES each. Every run ends by checking that its scores arrived.
 */
#include <memplace/tally.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kEventsPerParticle = 21, kParticlesPerSecond = 1000, kParticlesPerBatch = 25, kMostScores = 1920 };

struct load {
    int64_t cells;
    int scores; /* in each event */
    int64_t amount;
    uint64_t random;
    int64_t hits; /* on cell 0 */
    double event[kMostScores];
};

static void require(bool holds, const char* problem) {
    if (holds) return;
    fprintf(stderr, "tally-bench: %s\n", problem);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(int status) {
    if (status != MEMPLACE_TALLY_OK) require(false, memplace_tally_error());
}

/* Writes an event's scores afresh, as a transport code does, and returns its first bin. The first goes to cell 0. */
static int64_t next_event(struct load* load) {
    const int64_t cell = (int64_t)((load->random >> 32) * (uint64_t)load->cells >> 32);
    load->random = load->random * 6364136223846793005 + 1442695040888963407;
    load->hits += cell == 0;
    for (int i = 0, count = load->scores; i < count; ++i) load->event[i] = 1;
    return cell * load->scores;
}

static void score_events(memplace_tally* tally, struct load* load) {
    check(memplace_tally_begin_batch(tally));
    for (int64_t i = 0; i < load->amount; ++i) {
        check(memplace_tally_score(tally, next_event(load), load->scores, load->event));
    }
    check(memplace_tally_end_batch(tally));
}

static void verify(memplace_tally* tally, const struct load* load) {
    double mean = 0;
    check(memplace_tally_read(tally, load->scores - 1, 1, &mean, NULL));
    require(mean == (double)load->hits / (double)memplace_tally_batches(tally), "scores were lost");
}

/* Stands for tracking: a fixed number of instructions, so that whatever slows the processor shows. */
__attribute__((noinline)) static void track(int64_t steps) {
    uint64_t state = 1;
    for (int64_t i = 0; i < steps; ++i) {
        state = state * state + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

static int64_t steps_per_event(void) {
    enum { kSteps = 100000, kTries = 50 };
    double fastest = 1;
    for (int i = 0; i < kTries; ++i) {
        const double start = MPI_Wtime();
        track(kSteps);
        const double seconds = MPI_Wtime() - start;
        if (seconds < fastest) fastest = seconds;
    }
    return (int64_t)(kSteps / fastest / (kEventsPerParticle * kParticlesPerSecond));
}

/* Without a tally, it is the same batch less the library's calls. */
static double time_batch(memplace_tally* tally, struct load* load, int64_t steps, double* inside) {
    const double start = MPI_Wtime();
    if (tally != NULL) check(memplace_tally_begin_batch(tally));
    for (int i = 0; i < kParticlesPerBatch * kEventsPerParticle; ++i) {
        track(steps);
        const int64_t first = next_event(load);
        const double before = MPI_Wtime();
        if (tally != NULL) check(memplace_tally_score(tally, first, load->scores, load->event));
        *inside += MPI_Wtime() - before;
    }
    if (tally != NULL) check(memplace_tally_end_batch(tally));
    return MPI_Wtime() - start;
}

/* Batches with and without scoring alternate, so that the machine's drift cancels. */
static void overhead(memplace_tally* tally, struct load* load) {
    const int64_t steps = steps_per_event();
    struct load unscored = *load;
    double without = 0, with = 0, inside = 0, clock_alone = 0, warm_up = 0;
    time_batch(tally, load, steps, &warm_up);
    for (int64_t done = 0; done < load->amount; done += kParticlesPerBatch) {
        without += time_batch(NULL, &unscored, steps, &clock_alone);
        with += time_batch(tally, load, steps, &inside);
    }
    verify(tally, load);
    printf("%.9g %.9g %.9g\n", without, with, inside - clock_alone);
}

static void throughput(memplace_tally* tally, struct load* load) {
    const double start = MPI_Wtime();
    score_events(tally, load);
    verify(tally, load); /* the server answers only after it has added all events */
    printf("%.9g\n", MPI_Wtime() - start);
}

static void memory(memplace_tally* tally, struct load* load) {
    for (int batch = 0; batch < 2; ++batch) score_events(tally, load);
    verify(tally, load);
}

static void print_peaks(int rank) {
    FILE* status = fopen("/proc/self/status", "r");
    require(status != NULL, "cannot open /proc/self/status");
    long peak = 0, peaks[2];
    for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
        if (strncmp(line, "VmHWM:", 6) == 0) peak = strtol(line + 6, NULL, 10) * 1024;
    }
    fclose(status);
    MPI_Gather(&peak, 1, MPI_LONG, peaks, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%ld %ld\n", peaks[0], peaks[1]);
}

/* The peer at its best: a window that MPI allocates, one epoch, and only the flush that frees the event's array. */
static void accumulate(int rank, struct load* load) {
    const MPI_Aint bytes = rank == 1 ? load->cells * load->scores * (MPI_Aint)sizeof(double) : 0;
    double* bins = NULL;
    MPI_Win window;
    MPI_Win_allocate(bytes, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &bins, &window);
    if (rank == 1) memset(bins, 0, (size_t)bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        const int count = load->scores;
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        /* Where the window is shared memory, this maps its pages before the clock starts. */
        for (int64_t bin = 0; bin < load->cells * count; bin += 512) {
            MPI_Accumulate(load->event, 1, MPI_DOUBLE, 1, bin, 1, MPI_DOUBLE, MPI_SUM, window);
            MPI_Win_flush(1, window);
        }
        const double start = MPI_Wtime();
        for (int64_t i = 0; i < load->amount; ++i) {
            MPI_Accumulate(load->event, count, MPI_DOUBLE, 1, next_event(load), count, MPI_DOUBLE, MPI_SUM, window);
            MPI_Win_flush_local(1, window);
        }
        MPI_Win_flush(1, window);
        double sum = 0;
        MPI_Get(&sum, 1, MPI_DOUBLE, 1, count - 1, 1, MPI_DOUBLE, window);
        MPI_Win_unlock(1, window);
        printf("%.9g\n", MPI_Wtime() - start);
        require(sum == (double)load->hits, "MPI_Accumulate lost scores");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
}

static void with_tally(int rank, const char* way, void (*trial)(memplace_tally*, struct load*), struct load* load) {
    const bool local = strcmp(way, "local") == 0;
    memplace_tally_options options = {.bins = load->cells * load->scores, .servers = local ? 0 : 1};
    if (strcmp(way, "blocking") == 0) options.mode = MEMPLACE_TALLY_BLOCKING;
    if (strcmp(way, "nonblocking") == 0) options.mode = MEMPLACE_TALLY_NONBLOCKING;
    if (local && rank != 0) return;

    memplace_tally* tally = NULL;
    MPI_Comm compute;
    check(memplace_tally_create(local ? MPI_COMM_SELF : MPI_COMM_WORLD, &options, &tally, &compute));
    if (compute == MPI_COMM_NULL) {
        check(memplace_tally_serve(tally));
    } else {
        trial(tally, load);
        MPI_Comm_free(&compute);
    }
    check(memplace_tally_destroy(tally));
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    require(argc > 5, "usage: tally-bench overhead|throughput|memory BINS BYTES AMOUNT WAY...");
    const int scores = (int)strtol(argv[3], NULL, 10) / (int)sizeof(double);
    require(scores >= 1 && scores <= kMostScores, "an event has 8 to 15360 bytes");
    void (*trial)(memplace_tally*, struct load*) = memory;
    if (strcmp(argv[1], "overhead") == 0) trial = overhead;
    if (strcmp(argv[1], "throughput") == 0) trial = throughput;

    for (int i = 5; i < argc; ++i) {
        struct load load = {strtoll(argv[2], NULL, 10) / scores, scores, strtoll(argv[4], NULL, 10)};
        if (strcmp(argv[i], "accumulate") == 0) {
            accumulate(rank, &load);
        } else {
            with_tally(rank, argv[i], trial, &load);
        }
    }
    if (trial == memory) print_peaks(rank);
    MPI_Finalize();
    return 0;
}
