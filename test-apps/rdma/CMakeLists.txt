# MPI over the guest's RDMA device, which MPICH reaches through UCX.
if(mpich IN_LIST MEMPLACE_MPI_FLAVOURS)
    memplace_hazard(reused_buffers reused_buffers.c)
    target_link_libraries(reused_buffers PRIVATE mpi::mpich)
    find_library(IBVERBS_LIBRARY ibverbs)
    if(IBVERBS_LIBRARY)
        memplace_hazard(sealed_buffers sealed_buffers.c)
        target_link_libraries(sealed_buffers PRIVATE tables mpi::mpich ${IBVERBS_LIBRARY})
    endif()
endif()

memplace_pytest(rdma-guest ../tests/test_rdma_guest.py)
memplace_pytest(rdma-guest-sweep ../tests/test_rdma_guest_sweep.py SLOW)
