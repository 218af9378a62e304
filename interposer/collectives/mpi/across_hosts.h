// Collectives on a communicator that spans hosts: shared memory within each, and the library between their leaders.
// They return MPI's error code. All that a call moves must be at most INT_MAX bytes.
#pragma once

#include <cstddef>

#include "interposer/collectives/mpi/communicator.h"
#include "interposer/collectives/mpi/datatype.h"
#include "interposer/collectives/shm/algorithms.h"

namespace memplace::collectives {

int barrier_across_hosts(Communicator& communicator, Algorithm algorithm);

int broadcast_across_hosts(Communicator& communicator, Algorithm algorithm, std::byte* data, std::size_t bytes,
                           int root);

// `type` is dense, and `root` may be kAllRanks.
int reduce_across_hosts(Communicator& communicator, Algorithm algorithm, const std::byte* mine, std::byte* result,
                        std::size_t bytes, const Combiner& combine, const Datatype& type, MPI_Op op, int root);

int allgather_across_hosts(Communicator& communicator, Algorithm algorithm, const std::byte* mine, std::byte* all,
                           std::size_t bytes);

}  // namespace memplace::collectives
