// The functions of other libraries after which a device or another process may write to a block.
// Each of MPI's transfers comes with the number of the argument that receives, and of the one that sends; kNone if
// there is no such. Last comes the argument that takes its request; or kOnReturn if it ends with the call, or kUnseen
// if the block must stay open until it is freed.
#pragma once

// clang-format off
/// MPI's Fortran bindings call the profiling names, and MPI 4 has a variant for large counts.
#define MEMPLACE_MPI_CALL(X, name, receives, sends, end) \
    X(MPI_##name, receives, sends, end) X(PMPI_##name, receives, sends, end) \
    X(MPI_##name##_c, receives, sends, end) X(PMPI_##name##_c, receives, sends, end)

#define MEMPLACE_MPI_PAIR(X, name, nonblocking, receives, sends, request) \
    MEMPLACE_MPI_CALL(X, name, receives, sends, kOnReturn) MEMPLACE_MPI_CALL(X, nonblocking, receives, sends, request)

#define MEMPLACE_MPI_COLLECTIVE(X, name, nonblocking, receives, request) \
    MEMPLACE_MPI_PAIR(X, name, nonblocking, receives, 0, request) MEMPLACE_MPI_CALL(X, name##_init, receives, 0, kUnseen)

#define MEMPLACE_MPI_LASTING(X, first, second, receives, sends) \
    MEMPLACE_MPI_CALL(X, first, receives, sends, kUnseen) MEMPLACE_MPI_CALL(X, second, receives, sends, kUnseen)

#define MEMPLACE_SHARING_CALLS(X) \
    MEMPLACE_MPI_PAIR(X, Recv, Irecv, 0, kNone, 6) \
    MEMPLACE_MPI_PAIR(X, Mrecv, Imrecv, 0, kNone, 4) \
    MEMPLACE_MPI_PAIR(X, Sendrecv_replace, Isendrecv_replace, 0, kNone, 8) \
    MEMPLACE_MPI_PAIR(X, Sendrecv, Isendrecv, 5, 0, 11) \
    MEMPLACE_MPI_PAIR(X, Send, Isend, kNone, 0, 6) \
    MEMPLACE_MPI_PAIR(X, Ssend, Issend, kNone, 0, 6) \
    MEMPLACE_MPI_PAIR(X, Rsend, Irsend, kNone, 0, 6) \
    MEMPLACE_MPI_COLLECTIVE(X, Bcast, Ibcast, 0, 5) \
    MEMPLACE_MPI_COLLECTIVE(X, Reduce, Ireduce, 1, 7) \
    MEMPLACE_MPI_COLLECTIVE(X, Allreduce, Iallreduce, 1, 6) \
    MEMPLACE_MPI_COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, 1, 6) \
    MEMPLACE_MPI_COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, 1, 6) \
    MEMPLACE_MPI_COLLECTIVE(X, Scan, Iscan, 1, 6) \
    MEMPLACE_MPI_COLLECTIVE(X, Exscan, Iexscan, 1, 6) \
    MEMPLACE_MPI_COLLECTIVE(X, Gather, Igather, 3, 8) \
    MEMPLACE_MPI_COLLECTIVE(X, Gatherv, Igatherv, 3, 9) \
    MEMPLACE_MPI_COLLECTIVE(X, Allgather, Iallgather, 3, 7) \
    MEMPLACE_MPI_COLLECTIVE(X, Allgatherv, Iallgatherv, 3, 8) \
    MEMPLACE_MPI_COLLECTIVE(X, Scatter, Iscatter, 3, 8) \
    MEMPLACE_MPI_COLLECTIVE(X, Scatterv, Iscatterv, 4, 9) \
    MEMPLACE_MPI_COLLECTIVE(X, Alltoall, Ialltoall, 3, 7) \
    MEMPLACE_MPI_COLLECTIVE(X, Alltoallv, Ialltoallv, 4, 9) \
    MEMPLACE_MPI_COLLECTIVE(X, Alltoallw, Ialltoallw, 4, 9) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_allgather, Ineighbor_allgather, 3, 7) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_allgatherv, Ineighbor_allgatherv, 3, 8) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_alltoall, Ineighbor_alltoall, 3, 7) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_alltoallv, Ineighbor_alltoallv, 4, 9) \
    MEMPLACE_MPI_COLLECTIVE(X, Neighbor_alltoallw, Ineighbor_alltoallw, 4, 9) \
    MEMPLACE_MPI_PAIR(X, File_read_all, File_iread_all, 1, kNone, 4) \
    MEMPLACE_MPI_PAIR(X, File_read_at_all, File_iread_at_all, 2, kNone, 5) \
    MEMPLACE_MPI_LASTING(X, Recv_init, Precv_init, 0, kNone) \
    MEMPLACE_MPI_LASTING(X, Send_init, Psend_init, kNone, 0) \
    MEMPLACE_MPI_LASTING(X, Ssend_init, Rsend_init, kNone, 0) \
    MEMPLACE_MPI_LASTING(X, Get, Rget, 0, kNone) \
    MEMPLACE_MPI_LASTING(X, Put, Rput, kNone, 0) \
    MEMPLACE_MPI_LASTING(X, Accumulate, Raccumulate, kNone, 0) \
    MEMPLACE_MPI_LASTING(X, Get_accumulate, Rget_accumulate, 3, 0) \
    MEMPLACE_MPI_CALL(X, Fetch_and_op, 1, 0, kUnseen) \
    MEMPLACE_MPI_CALL(X, Compare_and_swap, 2, 0, kUnseen) \
    MEMPLACE_MPI_CALL(X, Buffer_attach, 0, kNone, kUnseen) \
    MEMPLACE_MPI_CALL(X, File_read_all_begin, 1, kNone, kUnseen) \
    MEMPLACE_MPI_CALL(X, File_read_at_all_begin, 2, kNone, kUnseen) \
    MEMPLACE_MPI_COMPLETION(X, Wait, kCompletesOne) MEMPLACE_MPI_COMPLETION(X, Test, kCompletesOne) \
    MEMPLACE_MPI_COMPLETION(X, Waitall, kCompletesSome) MEMPLACE_MPI_COMPLETION(X, Testall, kCompletesSome) \
    MEMPLACE_MPI_COMPLETION(X, Waitany, kCompletesSome) MEMPLACE_MPI_COMPLETION(X, Testany, kCompletesSome) \
    MEMPLACE_MPI_COMPLETION(X, Waitsome, kCompletesSome) MEMPLACE_MPI_COMPLETION(X, Testsome, kCompletesSome)

/// These start no transfer, but may end that of one request, or of some in an array.
#define MEMPLACE_MPI_COMPLETION(X, name, which) X(MPI_##name, kNone, kNone, which) X(PMPI_##name, kNone, kNone, which)

/// These come with an effect, as in libc_calls.h. A program takes an address from MPI to put it in a datatype.
#define MEMPLACE_OTHER_LIBRARY_CALLS(X) \
    X(MPI_Type_commit, datatypes::commits) X(PMPI_Type_commit, datatypes::commits) \
    X(MPI_Type_dup, datatypes::duplicates) X(PMPI_Type_dup, datatypes::duplicates) \
    X(MPI_Request_free, requests::frees) X(PMPI_Request_free, requests::frees) \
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
