// The functions of other libraries after which a device or another process may write to a block at any time.
// Each of MPI's transfers comes with the number of the argument that receives, and of the one that sends; kNone if
// there is no such.
#pragma once

// clang-format off
/// MPI's Fortran bindings call the profiling names, and MPI 4 has a variant for large counts.
#define MEMPLACE_MPI_CALL(X, name, receives, sends) \
    X(MPI_##name, receives, sends) X(PMPI_##name, receives, sends) \
    X(MPI_##name##_c, receives, sends) X(PMPI_##name##_c, receives, sends)

#define MEMPLACE_MPI_COLLECTIVE(X, name, nonblocking, receives) \
    MEMPLACE_MPI_CALL(X, name, receives, 0) MEMPLACE_MPI_CALL(X, nonblocking, receives, 0) \
    MEMPLACE_MPI_CALL(X, name##_init, receives, 0)

#define MEMPLACE_MPI_SEND(X, name, nonblocking) \
    MEMPLACE_MPI_CALL(X, name, kNone, 0) MEMPLACE_MPI_CALL(X, nonblocking, kNone, 0)

#define MEMPLACE_MPI_RECEIVE(X, name, nonblocking, receives) \
    MEMPLACE_MPI_CALL(X, name, receives, kNone) MEMPLACE_MPI_CALL(X, nonblocking, receives, kNone)

#define MEMPLACE_SHARING_CALLS(X) \
    MEMPLACE_MPI_RECEIVE(X, Recv, Irecv, 0) \
    MEMPLACE_MPI_RECEIVE(X, Mrecv, Imrecv, 0) \
    MEMPLACE_MPI_RECEIVE(X, Recv_init, Precv_init, 0) \
    MEMPLACE_MPI_RECEIVE(X, Sendrecv_replace, Isendrecv_replace, 0) \
    MEMPLACE_MPI_CALL(X, Sendrecv, 5, 0) \
    MEMPLACE_MPI_CALL(X, Isendrecv, 5, 0) \
    MEMPLACE_MPI_CALL(X, Buffer_attach, 0, kNone) \
    MEMPLACE_MPI_SEND(X, Send, Isend) \
    MEMPLACE_MPI_SEND(X, Ssend, Issend) \
    MEMPLACE_MPI_SEND(X, Rsend, Irsend) \
    MEMPLACE_MPI_SEND(X, Send_init, Psend_init) \
    MEMPLACE_MPI_SEND(X, Ssend_init, Rsend_init) \
    MEMPLACE_MPI_COLLECTIVE(X, Bcast, Ibcast, 0) \
    MEMPLACE_MPI_COLLECTIVE(X, Reduce, Ireduce, 1) \
    MEMPLACE_MPI_COLLECTIVE(X, Allreduce, Iallreduce, 1) \
    MEMPLACE_MPI_COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, 1) \
    MEMPLACE_MPI_COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, 1) \
    MEMPLACE_MPI_COLLECTIVE(X, Scan, Iscan, 1) \
    MEMPLACE_MPI_COLLECTIVE(X, Exscan, Iexscan, 1) \
    MEMPLACE_MPI_COLLECTIVE(X, Gather, Igather, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Gatherv, Igatherv, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Allgather, Iallgather, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Allgatherv, Iallgatherv, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Scatter, Iscatter, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Scatterv, Iscatterv, 4) \
    MEMPLACE_MPI_COLLECTIVE(X, Alltoall, Ialltoall, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Alltoallv, Ialltoallv, 4) \
    MEMPLACE_MPI_COLLECTIVE(X, Alltoallw, Ialltoallw, 4) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_allgather, Ineighbor_allgather, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_allgatherv, Ineighbor_allgatherv, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_alltoall, Ineighbor_alltoall, 3) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_alltoallv, Ineighbor_alltoallv, 4) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_alltoallw, Ineighbor_alltoallw, 4) \
    MEMPLACE_MPI_RECEIVE(X, Get, Rget, 0) \
    MEMPLACE_MPI_SEND(X, Put, Rput) \
    MEMPLACE_MPI_SEND(X, Accumulate, Raccumulate) \
    MEMPLACE_MPI_CALL(X, Get_accumulate, 3, 0) \
    MEMPLACE_MPI_CALL(X, Rget_accumulate, 3, 0) \
    MEMPLACE_MPI_CALL(X, Fetch_and_op, 1, 0) \
    MEMPLACE_MPI_CALL(X, Compare_and_swap, 2, 0) \
    MEMPLACE_MPI_RECEIVE(X, File_read_all, File_iread_all, 1) \
    MEMPLACE_MPI_RECEIVE(X, File_read_at_all, File_iread_at_all, 2) \
    MEMPLACE_MPI_CALL(X, File_read_all_begin, 1, kNone) \
    MEMPLACE_MPI_CALL(X, File_read_at_all_begin, 2, kNone)

/// These come with an effect, as in libc_calls.h. A program takes an address from MPI to put it in a datatype.
#define MEMPLACE_OTHER_LIBRARY_CALLS(X) \
    X(MPI_Type_commit, datatypes::commits) X(PMPI_Type_commit, datatypes::commits) \
    X(MPI_Type_dup, datatypes::duplicates) X(PMPI_Type_dup, datatypes::duplicates) \
    X(MPI_Get_address, keeps_block<0>) X(PMPI_Get_address, keeps_block<0>) \
    X(MPI_Win_create, exposes<0, 1>) X(PMPI_Win_create, exposes<0, 1>) \
    X(MPI_Win_create_c, exposes<0, 1>) X(PMPI_Win_create_c, exposes<0, 1>) \
    X(MPI_Win_attach, exposes<1, 2>) X(PMPI_Win_attach, exposes<1, 2>) \
    X(ibv_reg_mr_iova, registers<1, 2>) X(ibv_reg_mr_iova2, registers<1, 2>) X(ibv_rereg_mr, registers<3, 4>) \
    X(cudaHostRegister, registers<0, 1>) X(cuMemHostRegister_v2, registers<0, 1>) X(hipHostRegister, registers<0, 1>) \
    X(make_fcontext, makes_fiber)

/// The two versions take other structs.
#define MEMPLACE_VERSIONED_OTHER_LIBRARY_CALLS(X) \
    X(ibv_reg_mr, "@", "IBVERBS_1.0", registers<1, 2>) X(ibv_reg_mr, "@@", "IBVERBS_1.1", registers<1, 2>)
// clang-format on
