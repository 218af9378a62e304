/* Measures the latency (alpha) and inverse bandwidth (beta) between two ranks, for `memplace model tally`.
 *
 * It bounces messages of the sizes that tally events have, takes half the median round trip at each size, and fits
 * alpha + beta * bytes to those times.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSizes = 7, kSmallest = 240, kLargest = kSmallest << (kSizes - 1), kSamples = 31, kMostTrips = 200 };

struct fit {
    double alpha;
    double beta;
};

static int bytes_at(int size) {
    return kSmallest << size;
}

static double time_one_way(int rank, int bytes, int trips) {
    static char message[kLargest];
    const double start = MPI_Wtime();
    for (int leg = 0; leg < 2 * trips; ++leg) {
        if (leg % 2 == rank) {
            MPI_Send(message, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(message, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return (MPI_Wtime() - start) / (2 * trips);
}

static int ascending(const void* left, const void* right) {
    const double difference = *(const double*)left - *(const double*)right;
    return (difference > 0) - (difference < 0);
}

/* The sizes take turns, so that a disturbance touches one sample of each and not all samples of one. */
static void measure(int rank, double seconds[kSizes]) {
    time_one_way(rank, kLargest, 2); /* connects */
    const double trips_in_2_ms = 1e-3 / time_one_way(rank, kLargest, 4);
    int trips = trips_in_2_ms < kMostTrips ? 1 + (int)trips_in_2_ms : kMostTrips;
    MPI_Bcast(&trips, 1, MPI_INT, 0, MPI_COMM_WORLD);

    double samples[kSizes][kSamples];
    for (int sample = 0; sample < kSamples; ++sample) {
        for (int size = 0; size < kSizes; ++size) samples[size][sample] = time_one_way(rank, bytes_at(size), trips);
    }
    for (int size = 0; size < kSizes; ++size) {
        qsort(samples[size], kSamples, sizeof(double), ascending);
        seconds[size] = samples[size][kSamples / 2];
    }
}

/* Least squares of the relative errors, so that the long messages do not decide alpha. Neither term is negative. */
static struct fit fit_line(const double seconds[kSizes]) {
    double w = 0, wx = 0, wy = 0, wxx = 0, wxy = 0;
    for (int size = 0; size < kSizes; ++size) {
        const double x = bytes_at(size), y = seconds[size], weight = 1 / (y * y);
        w += weight;
        wx += weight * x;
        wy += weight * y;
        wxx += weight * x * x;
        wxy += weight * x * y;
    }
    const double beta = (w * wxy - wx * wy) / (w * wxx - wx * wx);
    const double alpha = (wy - beta * wx) / w;
    if (beta < 0) return (struct fit){wy / w, 0};
    if (alpha < 0) return (struct fit){0, wxy / wxx};
    return (struct fit){alpha, beta};
}

static void print_text(const double seconds[kSizes], struct fit fit, bool same_host) {
    printf("%8s %14s %12s\n", "bytes", "measured (us)", "fitted (us)");
    for (int size = 0; size < kSizes; ++size) {
        printf("%8d %14.2f %12.2f\n", bytes_at(size), seconds[size] * 1e6,
               (fit.alpha + fit.beta * bytes_at(size)) * 1e6);
    }
    if (same_host) puts("\nBoth ranks are on one host. To measure the network, start one on each of two hosts.");
    printf("\nFor memplace model tally: --alpha %.3g --beta %.3g\n", fit.alpha, fit.beta);
}

static void print_json(const double seconds[kSizes], struct fit fit, bool same_host) {
    printf("{\"version\": 1, \"alpha\": %.6g, \"beta\": %.6g, \"same_host\": %s, \"one_way\": [", fit.alpha, fit.beta,
           same_host ? "true" : "false");
    for (int size = 0; size < kSizes; ++size) {
        printf("%s{\"bytes\": %d, \"seconds\": %.6g}", size > 0 ? ", " : "", bytes_at(size), seconds[size]);
    }
    puts("]}");
}

static int ranks_on_this_host(void) {
    MPI_Comm host;
    int ranks = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks);
    MPI_Comm_free(&host);
    return ranks;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool json = argc == 2 && strcmp(argv[1], "--json") == 0;
    if (ranks != 2 || (argc > 1 && !json)) {
        if (rank == 0) fprintf(stderr, "memplace: usage: mpirun -n 2 %s [--json], with one rank a host\n", argv[0]);
        MPI_Finalize();
        return 2;
    }
    const bool same_host = ranks_on_this_host() == 2;
    double seconds[kSizes];
    measure(rank, seconds);
    if (rank == 0) (json ? print_json : print_text)(seconds, fit_line(seconds), same_host);
    MPI_Finalize();
    return 0;
}
