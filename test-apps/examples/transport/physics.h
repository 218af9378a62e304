/* A transport problem with an exact answer. It knows nothing of MPI or tallies.
 *
 * Neutrons of one energy scatter isotropically in a periodic cube of one material, a mixture of nuclides. They are born
 * with a density of 1 + cos(2 pi x / side). The flux then has the same shape, a constant plus a cosine, and a Fourier
 * transform of the transport equation gives both terms.
 */
#pragma once

#include <stdint.h>

enum { kReactions = 6, kFewestNuclides = 5, kMostNuclides = 320 };

struct problem {
    int64_t mesh;                                     /* cells along each axis */
    int scores;                                       /* for each cell: kReactions for each nuclide */
    double cross_section[kMostNuclides * kReactions]; /* macroscopic, in 1/cm */
    double scattering, absorption;                    /* of the mixture */
};

void set_up_problem(struct problem* problem, int64_t mesh, int nuclides);

typedef void track_callback(void* context, int64_t cell, double length);

/* Follows one neutron from birth to absorption, and reports each flight through a cell. A history depends on its
 * number alone, so results do not depend on which rank or thread follows it. */
void follow_neutron(const struct problem* problem, uint64_t history, track_callback* on_track, void* context);

/* The mean of cos(2 pi x / side) over a cell. */
double cell_cosine(const struct problem* problem, int64_t cell);

/* A neutron's expected track length in all cells, and the same with each cell weighted by its cell_cosine. */
double exact_track_length(const struct problem* problem);
double exact_cosine_moment(const struct problem* problem);
