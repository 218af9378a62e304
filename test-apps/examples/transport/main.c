/* Monte Carlo neutron transport with a mesh tally of six reaction rates for each nuclide, on tally servers or without.
 * It ends by comparing the tally with the exact answer, and exits with 1 if they disagree.
 */
#include <inttypes.h>
#include <math.h>
#include <memplace/tally.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "physics.h"

enum { kMostScores = kMostNuclides * kReactions };

struct run {
    struct options options;
    struct problem problem;
    int64_t cells;
    memplace_tally* tally;
    MPI_Comm compute;
    int rank, ranks; /* in `compute` */
};

static void check(int status) {
    if (status == MEMPLACE_TALLY_OK) return;
    fprintf(stderr, "transport: %s\n", memplace_tally_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* A cell's scores are consecutive bins, so that one call carries the whole event. */
static void score_track(void* context, int64_t cell, double length) {
    const struct run* run = context;
    const int count = run->problem.scores;
    const double weight = length / (double)run->options.particles;
    double scores[kMostScores];
    for (int i = 0; i < count; ++i) scores[i] = weight * run->problem.cross_section[i];
    check(memplace_tally_score(run->tally, cell * count, count, scores));
}

static void run_batches(struct run* run) {
    const struct options* options = &run->options;
    int resumes = run->rank == 0 && options->checkpoint != NULL && access(options->checkpoint, F_OK) == 0;
    MPI_Bcast(&resumes, 1, MPI_INT, 0, run->compute);
    if (resumes) {
        check(memplace_tally_resume(run->tally, options->checkpoint));
        if (run->rank == 0) printf("resumed after batch %" PRId64 "\n", memplace_tally_batches(run->tally));
    }

    for (int64_t batch = memplace_tally_batches(run->tally); batch < options->batches; ++batch) {
        check(memplace_tally_begin_batch(run->tally));
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic, 16)
#endif
        for (int64_t particle = run->rank; particle < options->particles; particle += run->ranks) {
            follow_neutron(&run->problem, (uint64_t)(batch * options->particles + particle), score_track, run);
        }
        check(memplace_tally_end_batch(run->tally));
        if (options->checkpoint != NULL) check(memplace_tally_checkpoint(run->tally, options->checkpoint));
    }
    if (options->output != NULL) check(memplace_tally_write(run->tally, options->output));
}

/* Each score, divided by its cross section, estimates the track length. The ranks share the reading. */
static bool matches_exact_answer(const struct run* run) {
    const struct problem* problem = &run->problem;
    double length[kMostScores] = {0}, moment[kMostScores] = {0}, mean[kMostScores];
    for (int64_t cell = run->rank; cell < run->cells; cell += run->ranks) {
        check(memplace_tally_read(run->tally, cell * problem->scores, problem->scores, mean, NULL));
        const double cosine = cell_cosine(problem, cell);
        for (int i = 0; i < problem->scores; ++i) {
            length[i] += mean[i] / problem->cross_section[i];
            moment[i] += mean[i] / problem->cross_section[i] * cosine;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, length, problem->scores, MPI_DOUBLE, MPI_SUM, run->compute);
    MPI_Allreduce(MPI_IN_PLACE, moment, problem->scores, MPI_DOUBLE, MPI_SUM, run->compute);

    /* A neutron's track length is exponential, so its deviation equals its mean; the moment's is smaller. */
    const double histories = (double)memplace_tally_batches(run->tally) * (double)run->options.particles;
    const double deviation = exact_track_length(problem) / sqrt(histories);
    double worst = 0;
    for (int i = 0; i < problem->scores; ++i) {
        worst = fmax(worst, fabs(length[i] - exact_track_length(problem)) / deviation);
        worst = fmax(worst, fabs(moment[i] - exact_cosine_moment(problem)) / deviation);
    }
    const bool matches = worst < 4;
    if (run->rank == 0) {
        printf("track length   %.4f cm, exact %.4f\n", length[0], exact_track_length(problem));
        printf("cosine moment  %.4f cm, exact %.4f\n", moment[0], exact_cosine_moment(problem));
        printf("%s: the worst of %d scores is off by %.1f standard deviations\n", matches ? "correct" : "WRONG",
               problem->scores, worst);
    }
    return matches;
}

static bool simulate(struct run* run) {
    MPI_Comm_rank(run->compute, &run->rank);
    MPI_Comm_size(run->compute, &run->ranks);
    if (run->rank == 0) {
        const int64_t bins = run->cells * run->problem.scores;
        printf("%" PRId64 " bins (%.1f MiB); compute ranks: %d, servers: %" PRId64 "\n", bins,
               (double)bins * 24 / (1 << 20), run->ranks, run->options.servers);
    }
    run_batches(run);
    const bool correct = matches_exact_answer(run);
    MPI_Comm_free(&run->compute);
    return correct;
}

static int run_example(int argc, char** argv, bool speak) {
    static struct run run;
    if (!parse_options(argc, argv, speak, &run.options)) return 2;
    set_up_problem(&run.problem, run.options.mesh, (int)run.options.nuclides);
    run.cells = run.options.mesh * run.options.mesh * run.options.mesh;

    const memplace_tally_options options = {
        .bins = run.cells * run.problem.scores, .servers = (int32_t)run.options.servers, .mode = run.options.mode};
    if (memplace_tally_create(MPI_COMM_WORLD, &options, &run.tally, &run.compute) != MEMPLACE_TALLY_OK) {
        if (speak) fprintf(stderr, "transport: %s\n", memplace_tally_error());
        return 1;
    }
    bool correct = true;
    if (run.compute == MPI_COMM_NULL) {
        check(memplace_tally_serve(run.tally));
    } else {
        correct = simulate(&run);
    }
    check(memplace_tally_destroy(run.tally));
    return correct ? 0 : 1;
}

int main(int argc, char** argv) {
    int level = 0, rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int status = run_example(argc, argv, rank == 0);
    MPI_Finalize();
    return status;
}
