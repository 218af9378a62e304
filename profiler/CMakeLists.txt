pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf libzstd zlib)
find_package(nlohmann_json REQUIRED)

add_library(memplace-profiler STATIC
    analysis/digest.cpp
    analysis/footprint.cpp
    analysis/iteration_hints.cpp
    analysis/iterations.cpp
    analysis/join_accesses.cpp
    analysis/join_digests.cpp
    analysis/levels.cpp
    analysis/lifetime.cpp
    analysis/model.cpp
    analysis/rhythm.cpp
    analysis/source_lines.cpp
    analysis/sources.cpp
    analysis/summary.cpp
    analysis/table.cpp
    analysis/timeline.cpp
    analysis/together.cpp
    analysis/warnings.cpp
    analysis/wording.cpp
    analysis/wrappers.cpp
    read/parser.cpp
    read/profile.cpp
    read/python_frames.cpp
    read/trace.cpp)
target_link_libraries(memplace-profiler PUBLIC memplace-policy PRIVATE PkgConfig::LIBDW nlohmann_json::nlohmann_json)

memplace_unit_test(profiler-test
    SOURCES
        analysis/lifetime_test.cpp
        analysis/model_test.cpp
        analysis/rhythm_test.cpp
        analysis/wrappers_test.cpp
        read/parser_test.cpp
    LIBRARIES memplace-profiler)

add_subdirectory(symbols)
add_subdirectory(advisor)
add_subdirectory(report)
