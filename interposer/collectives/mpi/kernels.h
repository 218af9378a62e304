// Our own loops for the commonest reductions. Unlike MPI_Reduce_local they need no copy of an operand.
#pragma once

#include "interposer/collectives/mpi/named_type.h"
#include "interposer/collectives/shm/algorithms.h"

namespace memplace::collectives {

enum class Operator {
    kSum,
    kMaximum,
    kMinimum,
    kProduct,
    kLogical,  // and, or, xor
    kBitwiseAnd,
    kBitwiseOr,
    kBitwiseXor,
    kMaximumAndIndex,
    kMinimumAndIndex,
    kOneSided,  // MPI_REPLACE and MPI_NO_OP, which no collective allows
};

// Works on packed items, and needs no context. Null where we have none.
Combiner::Function find_kernel(Operator op, const NamedType& type);

}  // namespace memplace::collectives
