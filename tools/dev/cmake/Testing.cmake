# How a folder declares its tests. With MEMPLACE_TESTS off, the test functions do nothing.

if(MEMPLACE_TESTS)
    enable_testing()
    find_package(GTest REQUIRED)

    # The system's Python comes first: it is the one that packages install pytest for.
    execute_process(COMMAND /usr/bin/python3 -c "import pytest" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
        set(MEMPLACE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest")
    else()
        find_program(MEMPLACE_PYTHON python3 REQUIRED)
    endif()
endif()

# Keeps a program or plugin that only tests and benchmarks use out of bin/ and lib/: it goes to test-bin/.
function(memplace_test_output)
    set_target_properties(${ARGN} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
endfunction()

# memplace_unit_test(<name> SOURCES <file>... LIBRARIES <target>...)
# The sources compile as one unit, since parsing GoogleTest is most of their cost.
function(memplace_unit_test name)
    if(NOT MEMPLACE_TESTS)
        return()
    endif()
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${test_SOURCES})
    target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main)
    target_compile_options(${name} PRIVATE -O0)
    target_compile_definitions(${name} PRIVATE MEMPLACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    memplace_test_output(${name})
    add_test(NAME ${name} COMMAND ${name})
endfunction()

# memplace_pytest(<name> <file or folder> [SLOW] [SERIAL])
# SLOW tests run under `tools/test --full` only. SERIAL tests get the machine to themselves.
function(memplace_pytest name path)
    if(NOT MEMPLACE_TESTS)
        return()
    endif()
    cmake_parse_arguments(PARSE_ARGV 2 test "SLOW;SERIAL" "" "")
    if(test_SLOW)
        set(only CONFIGURATIONS full)
    endif()
    add_test(NAME ${name} ${only}
        COMMAND ${MEMPLACE_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${path})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT MEMPLACE_BUILD=${PROJECT_BINARY_DIR} RUN_SERIAL ${test_SERIAL} TIMEOUT 1800)
endfunction()
