# Tally servers: libmemplace-tally-<flavour>.so for each MPI library, and a Fortran module that serves them all.

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O3>) # -O2 leaves the loops over bins scalar
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-mprfchw>) # without it, a prefetch for writing is one for reading
endif()
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(headers ${PROJECT_SOURCE_DIR}/interposer/api/include)

# What needs no MPI is built once.
add_library(memplace-tally-core OBJECT
    error.cpp file.cpp formats.cpp free_memory.cpp partition.cpp store.cpp waiting.cpp)
memplace_unit_test(tally-test
    SOURCES free_memory_test.cpp partition_test.cpp store_test.cpp
    LIBRARIES memplace-tally-core)

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    set(library memplace-tally-${flavour})
    add_library(${library} SHARED
        api.cpp archive.cpp client.cpp group.cpp layout.cpp bins.cpp member.cpp outbox.cpp
        server.cpp shared_buffers.cpp)
    target_include_directories(${library} INTERFACE ${headers})
    target_link_libraries(${library} PUBLIC mpi::${flavour} PRIVATE memplace-tally-core Threads::Threads)
    target_link_options(${library} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

    if(MEMPLACE_TESTS)
        add_executable(tally-script-${flavour} testing/script.cpp)
        target_link_libraries(tally-script-${flavour} PRIVATE ${library} Threads::Threads)
        target_compile_options(tally-script-${flavour} PRIVATE -O0)
        memplace_test_output(tally-script-${flavour})
    endif()
endforeach()

if(MEMPLACE_MPI_FLAVOURS)
    memplace_public_api(tally)
endif()
