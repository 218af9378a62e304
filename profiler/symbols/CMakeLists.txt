target_sources(memplace-profiler PRIVATE
    binary.cpp
    debug_info.cpp
    dwarf_file.cpp
    elf_file.cpp
    function_table.cpp
    source_ranges.cpp
    store.cpp
    symbolizer.cpp)

if(MEMPLACE_TESTS)
    add_library(specimen SHARED specimen.cpp)
    target_compile_options(specimen PRIVATE -O2 -g)
    memplace_test_output(specimen)
    set(specimen $<TARGET_FILE:specimen>)
    add_custom_command(TARGET specimen POST_BUILD VERBATIM
        COMMAND ${CMAKE_OBJCOPY} --only-keep-debug ${specimen} ${specimen}.debug
        COMMAND ${CMAKE_OBJCOPY} --strip-all ${specimen} ${specimen}.stripped
        COMMAND ${CMAKE_OBJCOPY} --add-gnu-debuglink=${specimen}.debug ${specimen}.stripped ${specimen}.linked)
    target_compile_definitions(specimen INTERFACE MEMPLACE_SPECIMEN="${specimen}")
endif()

memplace_unit_test(symbols-test SOURCES store_test.cpp symbols_test.cpp LIBRARIES memplace-profiler specimen ${CMAKE_DL_LIBS})
