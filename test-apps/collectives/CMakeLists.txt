# Programs that use MPI's collectives, and preloads that set the scene for them.

add_library(collectives-refuse MODULE refuse.c)
add_library(collectives-yield-when-idle MODULE yield_when_idle.c)
add_library(collectives-device MODULE device.c)
target_link_libraries(collectives-device PRIVATE ${CMAKE_DL_LIBS})
memplace_test_output(collectives-device)
add_library(collectives-other-mpi SHARED other_mpi.c)
add_executable(collectives-other-mpi-program other_mpi.c)
target_compile_definitions(collectives-other-mpi-program PRIVATE PROGRAM)
target_link_libraries(collectives-other-mpi-program PRIVATE collectives-other-mpi)
memplace_test_output(collectives-refuse collectives-yield-when-idle collectives-other-mpi collectives-other-mpi-program)

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    add_executable(collectives-differential-${flavour}
        differential/check.cpp differential/communicators.cpp differential/datatypes.cpp differential/main.cpp
        differential/operations.cpp differential/sizes.cpp)
    target_compile_options(collectives-differential-${flavour} PRIVATE -Og)
    set_target_properties(collectives-differential-${flavour} PROPERTIES UNITY_BUILD ON)
    add_executable(collectives-situations-${flavour} situations.c)
    add_executable(collectives-walkers-${flavour} walkers.c)
    add_executable(collectives-balance-${flavour} balance.c)
    add_library(collectives-tracer-${flavour} MODULE tracer.c)
    add_library(collectives-situations-plugin-${flavour} MODULE situations.c)
    foreach(name differential situations situations-plugin walkers balance tracer)
        target_link_libraries(collectives-${name}-${flavour} PRIVATE mpi::${flavour} Threads::Threads m ${CMAKE_DL_LIBS})
        memplace_test_output(collectives-${name}-${flavour})
    endforeach()

    if(CMAKE_Fortran_COMPILER AND MEMPLACE_MPIFORT_${flavour})
        foreach(binding mpif_h mpi mpi_f08)
            set(program ${PROJECT_BINARY_DIR}/test-bin/collectives-${binding}-${flavour})
            add_custom_command(OUTPUT ${program} DEPENDS bindings.F90
                COMMAND ${MEMPLACE_MPIFORT_${flavour}} -w -DBINDING_${binding} -o ${program}
                    ${CMAKE_CURRENT_SOURCE_DIR}/bindings.F90)
            list(APPEND fortran_programs ${program})
        endforeach()
    endif()
endforeach()
add_custom_target(collectives-fortran ALL DEPENDS ${fortran_programs})
