// Electrons with linear shapes, over a background of ions that do not move.
#pragma once

#include "test-apps/workloads/pic/census.h"
#include "test-apps/workloads/pic/domain.h"

namespace pic {

// The fields where a box's particles are. They live from the gather to the push.
struct GatheredFields {
    Vectors electric, magnetic;
};

class Electrons {
public:
    // Fills the domain with a warm plasma, whose drift along z starts one wavelength of oscillation.
    // `effort` adds arithmetic for each particle to the gather, the push and the deposit, and changes no result.
    Electrons(Domain& domain, int per_cell, int effort, Census& census);

    // Indexed by box id.
    std::vector<GatheredFields> gather_fields();
    // Boris's method.
    void push_particles(const std::vector<GatheredFields>& fields);
    void deposit_current();
    // Hands the particles that have left their box to its neighbours.
    void redistribute();
    double kinetic_energy(const Box& box) const;

private:
    Domain& domain_;
    double weight_;
    int effort_;
    Census& census_;
};

}  // namespace pic
