// Maxwell's equations, by finite differences on Yee's grid.
#pragma once

#include "test-apps/workloads/pic/domain.h"

namespace pic {

void allocate_fields(Domain& domain);
// Advances E and B by one step, from the deposited current.
void solve_fields(Domain& domain);
double field_energy(const Box& box, int cells);

}  // namespace pic
