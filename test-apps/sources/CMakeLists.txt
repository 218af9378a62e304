# Programs whose memory is not on the heap.

add_library(page-report STATIC page_report.c)
target_link_libraries(page-report PUBLIC probe-pages)

memplace_hazard(regions regions.c)
target_link_libraries(regions PRIVATE page-report)
memplace_hazard(regions_stripped regions.c)
target_link_libraries(regions_stripped PRIVATE page-report)
target_link_options(regions_stripped PRIVATE -s)
add_library(late_table SHARED late_table.cpp)
memplace_test_output(late_table)

memplace_hazard(mapping_habits mapping_habits.c)
memplace_hazard(mapping_loop mapping_loop.c)
memplace_hazard(triad triad.c)

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    add_executable(windows-${flavour} windows.c)
    target_link_libraries(windows-${flavour} PRIVATE page-report mpi::${flavour})
    memplace_test_output(windows-${flavour})
endforeach()

if(CMAKE_Fortran_COMPILER)
    add_executable(diffusion diffusion.f90)
    set_target_properties(diffusion PROPERTIES Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    memplace_test_output(diffusion)
endif()

memplace_pytest(sources ../tests/test_sources.py)
memplace_pytest(sources-profile ../tests/test_sources_profile.py)
memplace_pytest(sources-guest ../tests/test_sources_guest.py)
memplace_pytest(sources-guest-sweep ../tests/test_sources_guest_sweep.py SLOW)
