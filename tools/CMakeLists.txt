find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(memplace-cli
    ../interposer/loader/obstacle.cpp
    cli/advise.cpp
    cli/check.cpp
    cli/collectives.cpp
    cli/collectives_tune.cpp
    cli/command.cpp
    cli/complete.cpp
    cli/doctor.cpp
    cli/helpers.cpp
    cli/launch.cpp
    cli/live_process.cpp
    cli/main.cpp
    cli/manual.cpp
    cli/mappings.cpp
    cli/model.cpp
    cli/model_collectives.cpp
    cli/model_migration.cpp
    cli/model_tally.cpp
    cli/pace_options.cpp
    cli/profile.cpp
    cli/report.cpp
    cli/run.cpp
    cli/status.cpp
    cli/sweep.cpp
    cli/topology.cpp
    plan/automatic.cpp
    plan/binary_matches.cpp
    plan/compile.cpp
    plan/pace.cpp
    plan/paths.cpp
    plan/settings.cpp)
set_target_properties(memplace-cli PROPERTIES OUTPUT_NAME memplace)
# It runs before every program, in that program's environment. So it must start fast, and must not depend on
# whichever libstdc++ the user's LD_LIBRARY_PATH leads to.
target_link_options(memplace-cli PRIVATE -static-libstdc++ -static-libgcc)
set_source_files_properties(cli/command.cpp cli/manual.cpp PROPERTIES
    COMPILE_DEFINITIONS MEMPLACE_VERSION="${PROJECT_VERSION}" COMPILE_OPTIONS -O0)
target_link_libraries(memplace-cli PRIVATE
    CLI11::CLI11
    memplace-bandwidth
    memplace-collectives-tools
    memplace-doctor
    memplace-policy
    nlohmann_json::nlohmann_json
    memplace-policy-model
    memplace-profiler)

add_subdirectory(bandwidth)
add_subdirectory(network)
if(MEMPLACE_TESTS)
    add_subdirectory(dev/benchmarks/programs)
endif()
add_subdirectory(collectives)
add_subdirectory(doctor)
add_subdirectory(tune)
