pkg_check_modules(NUMA REQUIRED IMPORTED_TARGET numa)

add_library(memplace-doctor STATIC kernel_checks.cpp preload_checks.cpp reads.cpp test_memory.cpp trial.cpp)
target_link_libraries(memplace-doctor
    PUBLIC memplace-policy
    PRIVATE memplace-collectives-tools memplace-profiler nlohmann_json::nlohmann_json PkgConfig::NUMA Threads::Threads)

add_executable(read-table read_table.c)
set_target_properties(read-table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/memplace)
add_dependencies(memplace-doctor read-table)
