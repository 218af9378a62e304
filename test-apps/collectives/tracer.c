// A profiling tool, as a preload: it announces each barrier.
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm comm) {
    puts("traced a barrier");
    return PMPI_Barrier(comm);
}
