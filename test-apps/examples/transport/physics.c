#include "physics.h"

#include <math.h>

static const double kSide = 20; /* cm */
static const double kWaveNumber = 2 * M_PI / 20;

/* Scattering, then five ways to be absorbed: capture, fission, (n,p), (n,d) and (n,alpha). */
static const double kTypicalCrossSection[kReactions] = {0.4, 0.04, 0.03, 0.015, 0.01, 0.005};

/* SplitMix64, as a number in (0, 1). */
static double uniform(uint64_t* state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return ((double)((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
}

void set_up_problem(struct problem* problem, int64_t mesh, int nuclides) {
    *problem = (struct problem){.mesh = mesh, .scores = nuclides * kReactions};
    uint64_t state = 0;
    for (int score = 0; score < problem->scores; ++score) {
        const double value = kTypicalCrossSection[score % kReactions] * (0.5 + uniform(&state)) / nuclides;
        problem->cross_section[score] = value;
        *(score % kReactions == 0 ? &problem->scattering : &problem->absorption) += value;
    }
}

struct neutron {
    int64_t cell[3];
    double offset[3]; /* from the cell's lower corner */
    double direction[3];
};

static struct neutron give_birth(const struct problem* problem, uint64_t* state) {
    double position[3] = {uniform(state), uniform(state), uniform(state)}; /* in sides */
    while (2 * uniform(state) > 1 + cos(2 * M_PI * position[0])) position[0] = uniform(state);
    struct neutron neutron = {0};
    for (int axis = 0; axis < 3; ++axis) {
        double cell = 0;
        neutron.offset[axis] = modf(position[axis] * (double)problem->mesh, &cell) * kSide / (double)problem->mesh;
        neutron.cell[axis] = (int64_t)cell % problem->mesh;
    }
    return neutron;
}

static void turn(struct neutron* neutron, uint64_t* state) {
    const double cosine = 2 * uniform(state) - 1, sine = sqrt(1 - cosine * cosine), angle = 2 * M_PI * uniform(state);
    neutron->direction[0] = cosine;
    neutron->direction[1] = sine * cos(angle);
    neutron->direction[2] = sine * sin(angle);
}

static void fly(const struct problem* problem, struct neutron* neutron, double distance, track_callback* on_track,
                void* context) {
    const int64_t mesh = problem->mesh;
    const double width = kSide / (double)mesh;
    for (;;) {
        double step = distance;
        int crossed = -1;
        for (int axis = 0; axis < 3; ++axis) {
            const double speed = neutron->direction[axis];
            const double to_wall = ((speed > 0 ? width : 0) - neutron->offset[axis]) / speed;
            if (speed != 0 && to_wall < step) {
                step = to_wall;
                crossed = axis;
            }
        }
        on_track(context, (neutron->cell[0] * mesh + neutron->cell[1]) * mesh + neutron->cell[2], step);
        for (int axis = 0; axis < 3; ++axis) neutron->offset[axis] += step * neutron->direction[axis];
        if (crossed < 0) return;

        const int forward = neutron->direction[crossed] > 0;
        neutron->cell[crossed] = (neutron->cell[crossed] + (forward ? 1 : mesh - 1)) % mesh;
        neutron->offset[crossed] = forward ? 0 : width;
        distance -= step;
    }
}

void follow_neutron(const struct problem* problem, uint64_t history, track_callback* on_track, void* context) {
    const double total = problem->scattering + problem->absorption;
    uint64_t state = (history + 1) << 20;
    struct neutron neutron = give_birth(problem, &state);
    do {
        turn(&neutron, &state);
        fly(problem, &neutron, -log(uniform(&state)) / total, on_track, context);
    } while (uniform(&state) * total < problem->scattering);
}

/* How much averaging over a cell flattens the cosine. */
static double flattening(const struct problem* problem) {
    const double half_phase = M_PI / (double)problem->mesh;
    return sin(half_phase) / half_phase;
}

double cell_cosine(const struct problem* problem, int64_t cell) {
    const int64_t slab = cell / (problem->mesh * problem->mesh);
    return flattening(problem) * cos(2 * M_PI * ((double)slab + 0.5) / (double)problem->mesh);
}

double exact_track_length(const struct problem* problem) {
    return 1 / problem->absorption;
}

/* One flight carries a cosine source into a flux of atan(k / total) / k times it, and scattering makes a geometric
 * series of that. The mean of the cosine's square gives the half; mesh must be at least 3. */
double exact_cosine_moment(const struct problem* problem) {
    const double flight = atan(kWaveNumber / (problem->scattering + problem->absorption)) / kWaveNumber;
    return flight / (1 - problem->scattering * flight) * flattening(problem) * flattening(problem) / 2;
}
