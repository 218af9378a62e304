// The program's MPI library, reached through pointers, since the preload does not link it.
// Everything in this folder is built once for each MPI, and includes <mpi.h> through this header alone.
#pragma once

#include <mpi.h>

#include <string>

#include "interposer/collectives/calls.h"

#ifdef OPEN_MPI
#include "interposer/collectives/mpi/flavour_openmpi.h"
#else
#include "interposer/collectives/mpi/flavour_mpich.h"
#endif

#define MEMPLACE_MPI_FUNCTIONS(X) \
    X(Abort)                      \
    X(Allgather)                  \
    X(Allgatherv)                 \
    X(Allreduce)                  \
    X(Barrier)                    \
    X(Bcast)                      \
    X(Comm_create_keyval)         \
    X(Comm_free)                  \
    X(Comm_get_attr)              \
    X(Comm_group)                 \
    X(Comm_rank)                  \
    X(Comm_set_attr)              \
    X(Comm_size)                  \
    X(Comm_split)                 \
    X(Comm_split_type)            \
    X(Comm_test_inter)            \
    X(Finalized)                  \
    X(Get_library_version)        \
    X(Group_free)                 \
    X(Group_translate_ranks)      \
    X(Ibarrier)                   \
    X(Initialized)                \
    X(Iprobe)                     \
    X(Op_commutative)             \
    X(Pack)                       \
    X(Query_thread)               \
    X(Reduce)                     \
    X(Reduce_local)               \
    X(Sendrecv)                   \
    X(Test)                       \
    X(Type_commit)                \
    X(Type_contiguous)            \
    X(Type_create_struct)         \
    X(Type_free)                  \
    X(Type_get_contents)          \
    X(Type_get_envelope)          \
    X(Type_get_extent_x)          \
    X(Type_get_true_extent_x)     \
    X(Type_size_x)                \
    X(Unpack)

namespace memplace::collectives {

struct Library {
#define MEMPLACE_MEMBER(name) decltype(&PMPI_##name) name;  // NOLINT(bugprone-macro-parentheses)
    MEMPLACE_MPI_FUNCTIONS(MEMPLACE_MEMBER)
#undef MEMPLACE_MEMBER

    // MPI 4's form of Type_get_envelope, or null. The older one fails on a type made with large counts.
    int (*Type_get_envelope_c)(MPI_Datatype, MPI_Count*, MPI_Count*, MPI_Count*, MPI_Count*, int*);

    // Predefined handles that every call compares with. Open MPI's cost a look-up each.
    MPI_Comm world;
    MPI_Comm null_comm;
    MPI_Datatype null_type;
};

// Written once, by bind_to_library().
extern Library mpi;

// Between MPI_Init and MPI_Finalize.
bool mpi_is_running();

// Call it once MPI is running, before what follows.
void prepare_library();

// Whether several threads may be in MPI at once.
bool calls_may_overlap();

// A communicator of this process alone, on which the program sends nothing.
MPI_Comm private_comm();

// Ends the job, for a failure that would leave the other ranks waiting for ever.
[[noreturn]] void abort_job(const std::string& cause);

}  // namespace memplace::collectives
