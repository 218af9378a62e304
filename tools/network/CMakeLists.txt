foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    add_executable(memplace-network-${flavour} network.c)
    target_link_libraries(memplace-network-${flavour} PRIVATE mpi::${flavour})
endforeach()
