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
endforeach()

memplace_pytest(replication ../tests/test_replication.py)
memplace_pytest(replication-sharing ../tests/test_replication_sharing.py)
memplace_pytest(replication-guest ../tests/test_replication_guest.py)
memplace_pytest(replication-applications ../tests/test_replication_applications.py SLOW)
