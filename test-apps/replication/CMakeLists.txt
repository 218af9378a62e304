# Programs with read-mostly tables. They learn from /proc that a table has become a mapping of a file.

add_library(tables STATIC tables.c)
target_link_libraries(tables PUBLIC hazard-common)

foreach(name grown_buffer kernel_writes last_thread later_writes plugin_main racing_writes reused_buffer table_reader
        table_shell unseen_writes)
    memplace_hazard(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE tables)
endforeach()

set_target_properties(reused_buffer PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(reused_buffer PRIVATE two_versions)
target_link_libraries(grown_buffer PRIVATE two_versions)

memplace_hazard_plugin(two_versions two_versions.c)
target_link_options(two_versions PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugins/two_versions.map)
memplace_hazard(symbol_versions symbol_versions.c)
target_link_libraries(symbol_versions PRIVATE two_versions)

memplace_hazard_plugin(static_table static_table.c)
add_dependencies(table_shell static_table)
set_target_properties(table_shell PROPERTIES BUILD_RPATH "$ORIGIN")

memplace_hazard_plugin(plain_reader plain_reader.c)
memplace_hazard_plugin(inline_reader inline_reader.c)
memplace_hazard_plugin(peer_writer peer_writer.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    memplace_hazard_plugin(generated_reader generated_reader.c)
endif()
foreach(library uring aio)
    find_library(${library}_LIBRARY ${library})
    if(${library}_LIBRARY)
        memplace_hazard_plugin(${library}_reader ${library}_reader.c)
        target_link_libraries(${library}_reader PRIVATE ${${library}_LIBRARY})
    endif()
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
memplace_pytest(unseen-writers ../tests/test_unseen_writers.py)
memplace_pytest(unseen-writers-sweep ../tests/test_unseen_writers_sweep.py SLOW)
memplace_pytest(replication-sharing ../tests/test_replication_sharing.py)
memplace_pytest(replication-sources ../tests/test_replication_sources.py)
memplace_pytest(replication-llama ../tests/test_replication_llama.py SLOW)
memplace_pytest(replication-guest ../tests/test_replication_guest.py)
memplace_pytest(replication-applications ../tests/test_replication_applications.py SLOW)
