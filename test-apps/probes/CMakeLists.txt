# Programs that allocate in known ways, so that tests and benchmarks can see what became of the blocks.

add_library(probe-pages STATIC pages.c)
target_link_libraries(probe-pages PUBLIC hazard-common)

memplace_hazard(where where.c)
target_link_libraries(where PRIVATE probe-pages)
memplace_hazard(objects objects.c)
memplace_hazard(footprint footprint.c)
memplace_hazard(known_access known_access.c)
memplace_hazard(known_loop known_loop.c)
memplace_hazard(long_haul long_haul.c)
memplace_hazard(sites sites.cpp)
target_compile_options(sites PRIVATE -g)
memplace_hazard(malloc_loop malloc_loop.c)
target_compile_options(malloc_loop PRIVATE -O2 -fno-optimize-sibling-calls)

add_library(observer SHARED observer.c)
target_link_libraries(observer PRIVATE probe-pages)
memplace_test_output(observer)

find_package(OpenMP REQUIRED COMPONENTS CXX)
foreach(build known_heap known_heap_unoptimised)
    add_executable(${build} known_heap.cpp)
    memplace_test_output(${build})
    target_link_libraries(${build} PRIVATE OpenMP::OpenMP_CXX)
endforeach()
target_compile_options(known_heap PRIVATE -O2 -g -fno-optimize-sibling-calls)
target_compile_options(known_heap_unoptimised PRIVATE -O0)
