# What keeps no state, and so serves the libraries beside the preload too.
add_library(memplace-os-core STATIC memory.cpp memory_file.cpp)
target_compile_options(memplace-os-core PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})
target_link_libraries(memplace-os-core PRIVATE memplace-policy-core ${CMAKE_DL_LIBS})

target_sources(memplace-runtime PRIVATE
    affinity.cpp
    aside.cpp
    counters.cpp
    descriptors.cpp
    file.cpp
    file_memory.cpp
    inspect.cpp
    mappings.cpp
    message.cpp
    nodes.cpp
    output.cpp
    page_moves.cpp
    page_state.cpp
    proc.cpp
    process.cpp
    remapping.cpp
    room.cpp
    segment.cpp
    signal.cpp
    watched_file.cpp)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(memplace-runtime PRIVATE executable.cpp)
endif()
if(MEMKIND_INCLUDE_DIR)
    target_sources(memplace-runtime PRIVATE memkind.cpp)
    target_include_directories(memplace-runtime SYSTEM PRIVATE ${MEMKIND_INCLUDE_DIR})
else()
    target_sources(memplace-runtime PRIVATE memkind_absent.cpp)
endif()

if(MEMPLACE_TESTS)
    add_subdirectory(testing)
endif()
