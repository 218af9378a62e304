// What the entry points ask of the code that is built for one MPI. No type here depends on which.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "interposer/collectives/shm/lap.h"

namespace memplace::collectives {

// Holds any MPI's handle: a pointer in Open MPI, an int with undefined upper bits in MPICH.
using Handle = std::uintptr_t;
using Count = std::int64_t;

// MPI's error code, or nothing if the library is to make the call.
using Outcome = std::optional<int>;

// Binds to the program's MPI library, once. If this build cannot serve it, the answer says why.
std::optional<std::string> bind_to_library();

// These may be called only once bound. The last two may start a lap, which the caller stops once the call is made.
Outcome try_barrier(Handle comm);
Outcome try_broadcast(void* buffer, Count count, Handle type, int root, Handle comm);
Outcome try_reduce(const void* send, void* receive, Count count, Handle type, Handle op, int root, Handle comm);
Outcome try_allreduce(Lap& lap, const void* send, void* receive, Count count, Handle type, Handle op, Handle comm);
Outcome try_allgather(Lap& lap, const void* send, Count send_count, Handle send_type, void* receive,
                      Count receive_count, Handle receive_type, Handle comm);

// Call it when MPI_Init has returned. It waits for all ranks to get here, which those without our preload never do.
void await_all_ranks();

// Call it before MPI_Intercomm_merge, which may bring processes of another job into a communicator.
void note_merge();

// Has the library free the communicator, by `release`.
int free_communicator(void* comm, int (*release)(void*));

}  // namespace memplace::collectives
