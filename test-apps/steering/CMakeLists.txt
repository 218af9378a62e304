# tests/test_steering.py compiles the subjects itself, in many ways. These builds put them under our warnings and lint.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    return()
endif()

add_library(steering-subjects OBJECT kernels.c stress.c unwinding.cpp)

find_package(zydis 4 REQUIRED)
add_executable(watch-reads watch_reads.c)
target_link_libraries(watch-reads PRIVATE Zydis::Zydis)
memplace_test_output(watch-reads)
