add_executable(stage-bench stage.c)
target_link_libraries(stage-bench PRIVATE memplace-stage)
memplace_test_output(stage-bench)

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    add_executable(tally-bench-${flavour} tally.c)
    target_link_libraries(tally-bench-${flavour} PRIVATE memplace-tally-${flavour})
    target_compile_options(tally-bench-${flavour} PRIVATE -ftree-vectorize)
    memplace_test_output(tally-bench-${flavour})
endforeach()

add_executable(many-sites many_sites.c)
memplace_test_output(many-sites)
