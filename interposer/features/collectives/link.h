// What the exported function memplace_collectives_link returns to the MPI preloads.
#pragma once

#include "policy/collectives/counts.h"
#include "policy/plan/collectives.h"

namespace memplace::features {

/// Both are null if we have no plan.
struct CollectivesLink {
    const plan::Collectives* plan;
    collectives::Counts* counts;
};

}  // namespace memplace::features
