pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
find_package(nlohmann_json REQUIRED)

add_library(memplace-profiler STATIC
    advisor/advisor.cpp
    advisor/candidates.cpp
    advisor/policy_text.cpp
    advisor/selection.cpp
    advisor/tiers.cpp
    analysis/lifetime.cpp
    analysis/model.cpp
    analysis/summary.cpp
    analysis/timeline.cpp
    analysis/warnings.cpp
    analysis/wording.cpp
    analysis/wrappers.cpp
    read/parser.cpp
    read/profile.cpp
    report/json.cpp
    report/text.cpp
    symbols/binary.cpp
    symbols/debug_info.cpp
    symbols/elf_file.cpp
    symbols/source_ranges.cpp
    symbols/symbolizer.cpp)
target_link_libraries(memplace-profiler PUBLIC memplace-policy PRIVATE PkgConfig::LIBDW nlohmann_json::nlohmann_json)

if(MEMPLACE_TESTS)
    add_library(specimen SHARED symbols/specimen.cpp)
    target_compile_options(specimen PRIVATE -O2 -g)
    memplace_test_output(specimen)
    set(specimen $<TARGET_FILE:specimen>)
    add_custom_command(TARGET specimen POST_BUILD VERBATIM
        COMMAND ${CMAKE_OBJCOPY} --only-keep-debug ${specimen} ${specimen}.debug
        COMMAND ${CMAKE_OBJCOPY} --strip-all ${specimen} ${specimen}.stripped
        COMMAND ${CMAKE_OBJCOPY} --add-gnu-debuglink=${specimen}.debug ${specimen}.stripped ${specimen}.linked)
    target_compile_definitions(specimen INTERFACE MEMPLACE_SPECIMEN="${specimen}")
endif()

memplace_unit_test(profiler-test
    SOURCES
        advisor/advisor_test.cpp
        analysis/lifetime_test.cpp
        analysis/model_test.cpp
        analysis/wrappers_test.cpp
        read/parser_test.cpp
        report/report_test.cpp
        symbols/symbols_test.cpp
    LIBRARIES memplace-profiler specimen ${CMAKE_DL_LIBS})
