// Finds a communicator's state, which is made in its first collective and lives in an MPI attribute.
#pragma once

#include "interposer/collectives/mpi/communicator.h"

namespace memplace::collectives {

// Null if the handle is null or being freed, or if MPI is not running.
Communicator* find_communicator(MPI_Comm comm);

}  // namespace memplace::collectives
