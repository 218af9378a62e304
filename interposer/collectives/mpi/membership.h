// Makes sure that each process of a communicator has our preload. One without it would take the messages by which we
// set up shared memory for those of its own collective.
#pragma once

#include "interposer/collectives/mpi/library.h"

namespace memplace::collectives {

// Whether it holds a process from outside MPI_COMM_WORLD, of which we know nothing. All its ranks get the same answer,
// without a message.
bool spans_jobs(MPI_Comm comm);

}  // namespace memplace::collectives
