set(shm_sources shm/barrier.cpp shm/broadcast.cpp shm/copy.cpp shm/lap.cpp shm/reduce.cpp shm/team.cpp)

# All that is the same for every MPI.
add_library(memplace-mpi-common OBJECT ${shm_sources}
    entry.cpp process/link.cpp process/peer.cpp process/segment.cpp)
set(targets memplace-mpi-common)

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    set(preload memplace-mpi-${flavour})
    add_library(${preload} SHARED
        mpi/across_hosts.cpp mpi/calls.cpp mpi/communicator.cpp mpi/datatype.cpp mpi/library.cpp
        mpi/membership.cpp mpi/operation.cpp mpi/registry.cpp)
    # The MPI's headers, but not its library: the program brings that, or has no use for it.
    target_link_libraries(${preload} PRIVATE
        memplace-mpi-common memplace-os-core memplace-policy-collectives memplace-policy-core memplace-stream
        mpi::${flavour}-headers ${CMAKE_DL_LIBS})
    target_link_options(${preload} PRIVATE -static-libstdc++ -static-libgcc
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,-z,defs,-z,now)
    set_target_properties(${preload} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    list(APPEND targets ${preload})
endforeach()

foreach(target IN LISTS targets)
    target_compile_options(${target} PRIVATE -fno-exceptions -fopenmp-simd)
    # As one unit, a call inlines from its arguments to its algorithm.
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endforeach()

memplace_unit_test(collectives-shm-test SOURCES shm/algorithms_test.cpp ${shm_sources}
    LIBRARIES memplace-policy-collectives memplace-stream)
if(MEMPLACE_TESTS)
    target_compile_options(collectives-shm-test PRIVATE -fsanitize=thread -Og)
    target_link_options(collectives-shm-test PRIVATE -fsanitize=thread)
endif()
