add_library(memplace-tune STATIC candidates.cpp progress.cpp race.cpp results.cpp statistics.cpp trial.cpp
    workbench.cpp)
target_link_libraries(memplace-tune PUBLIC memplace-profiler)
target_sources(memplace-cli PRIVATE ../cli/tune.cpp)
target_link_libraries(memplace-cli PRIVATE memplace-tune)

memplace_unit_test(tune-test SOURCES race_test.cpp LIBRARIES memplace-tune)
