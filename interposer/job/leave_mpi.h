// Ends a rank's use of MPI for a program that we stop. Launchers kill the other ranks of one that exits without that,
// before they have written their profiles, and report a failure.
#pragma once

namespace memplace::job {

/// Calls MPI_Finalize, if the program has started MPI from this thread. That waits for all ranks, so if some never
/// come, the process exits with status 0 after a while. Call it when nothing else is left to do.
void leave_mpi();

}  // namespace memplace::job
