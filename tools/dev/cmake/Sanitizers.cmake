# The fuzzers, and what else tools/dev/sanitize needs of a build. Include it after all targets.

# memplace_fuzzer(<name> RUNS <count> [SEEDS <file>...] SOURCES <file>... [LIBRARIES <target>...])
# Its test tries so many inputs, the same ones each time. Without libFuzzer it is only there for the linter.
function(memplace_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "RUNS" "SEEDS;SOURCES;LIBRARIES")
    if(NOT MEMPLACE_SANITIZE STREQUAL address)
        list(GET fuzzer_SOURCES 0 source)
        add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
        return()
    endif()
    add_executable(${name} ${fuzzer_SOURCES})
    target_link_libraries(${name} PRIVATE ${fuzzer_LIBRARIES})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    memplace_test_output(${name})
    set(flags -timeout=120 -verbosity=0 -print_funcs=0 -malloc_limit_mb=512 -dict=${PROJECT_SOURCE_DIR}/tools/dev/cmake/fuzz.dict)
    if(fuzzer_SEEDS)
        list(JOIN fuzzer_SEEDS "," seeds)
        list(APPEND flags -seed_inputs=${seeds})
    endif()
    add_test(NAME ${name} COMMAND ${name} ${flags} -seed=1 -use_cmp=0 -runs=${fuzzer_RUNS})
    add_test(NAME ${name}-search CONFIGURATIONS full COMMAND ${name} ${flags} -max_total_time=${MEMPLACE_FUZZ_SECONDS})
endfunction()

set(MEMPLACE_FUZZ_SECONDS 600 CACHE STRING "How long each fuzzer searches under tools/dev/sanitize fuzz")
file(GLOB policies ${PROJECT_SOURCE_DIR}/docs/examples/*.toml ${PROJECT_SOURCE_DIR}/policy/config/stored/*.toml)
file(GLOB profiles ${PROJECT_SOURCE_DIR}/test-apps/tests/data/*.heap)

memplace_fuzzer(text-fuzz RUNS 5000 SOURCES policy/base/text_fuzz.cpp LIBRARIES memplace-policy-base)
memplace_fuzzer(names-fuzz RUNS 10000 SOURCES policy/match/names_fuzz.cpp LIBRARIES memplace-policy-core)
memplace_fuzzer(policy-fuzz RUNS 1000 SEEDS ${policies} SOURCES policy/config/policy_fuzz.cpp LIBRARIES memplace-policy)
memplace_fuzzer(symbols-fuzz RUNS 10000 SEEDS $<TARGET_FILE:specimen>.stripped
    SOURCES interposer/site/symbol_table_fuzz.cpp interposer/site/symbol_table.cpp)
memplace_fuzzer(profile-fuzz RUNS 200 SEEDS ${profiles}
    SOURCES profiler/report/profile_fuzz.cpp LIBRARIES memplace-profiler)

if(MEMPLACE_SANITIZE STREQUAL address)
    add_dependencies(symbols-fuzz specimen)
    target_compile_options(specimen PRIVATE -fno-sanitize=all)
    target_compile_options(collectives-shm-test PRIVATE -fno-sanitize=thread)  # which every other build gives it
    target_link_options(collectives-shm-test PRIVATE -fno-sanitize=thread)
endif()
if(MEMPLACE_SANITIZE)
    target_link_options(memplace-replicas PRIVATE LINKER:-z,undefs)  # the test program has the runtime
endif()
