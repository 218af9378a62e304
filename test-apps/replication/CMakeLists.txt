# Programs with read-mostly tables. They learn from /proc that a table has become a mapping of a file.

add_library(tables STATIC tables.c)
target_link_libraries(tables PUBLIC hazard-common)

foreach(name last_thread later_writes plugin_main racing_writes table_shell)
    memplace_hazard(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE tables)
endforeach()

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    add_executable(received-${flavour} received.c)
    add_library(received-plugin-${flavour} MODULE received.c)
    foreach(name received received-plugin)
        target_link_libraries(${name}-${flavour} PRIVATE tables mpi::${flavour})
        memplace_test_output(${name}-${flavour})
    endforeach()
    if(CMAKE_Fortran_COMPILER AND MEMPLACE_MPIFORT_${flavour})
        foreach(binding mpi mpi_f08)
            set(program ${PROJECT_BINARY_DIR}/test-bin/received-${binding}-${flavour})
            add_custom_command(OUTPUT ${program} DEPENDS received.F90 tables hazard-common
                COMMAND ${MEMPLACE_MPIFORT_${flavour}} -w -DBINDING=${binding} -o ${program}
                    ${CMAKE_CURRENT_SOURCE_DIR}/received.F90 $<TARGET_FILE:tables> $<TARGET_FILE:hazard-common>
                    -pthread -ldl)
            list(APPEND fortran_programs ${program})
        endforeach()
    endif()
endforeach()
add_custom_target(received-fortran ALL DEPENDS ${fortran_programs})

memplace_pytest(replication ../tests/test_replication.py)
memplace_pytest(replication-sharing ../tests/test_replication_sharing.py)
memplace_pytest(replication-guest ../tests/test_replication_guest.py)
memplace_pytest(replication-applications ../tests/test_replication_applications.py SLOW)
