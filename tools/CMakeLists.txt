find_package(CLI11 REQUIRED)

add_executable(memplace-cli
    cli/command.cpp
    cli/main.cpp
    cli/model.cpp
    cli/model_tally.cpp
    cli/report.cpp
    cli/sweep.cpp)
set_target_properties(memplace-cli PROPERTIES OUTPUT_NAME memplace)
set_source_files_properties(cli/command.cpp PROPERTIES
    COMPILE_DEFINITIONS MEMPLACE_VERSION="${PROJECT_VERSION}" COMPILE_OPTIONS -O0)
target_link_libraries(memplace-cli PRIVATE
    CLI11::CLI11
    memplace-policy-base
    memplace-policy-model
    memplace-profiler)

add_subdirectory(network)
if(MEMPLACE_TESTS)
    add_subdirectory(benchmarks/programs)
endif()
