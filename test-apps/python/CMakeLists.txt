# Python programs with known allocations, and the native code that they need.

memplace_hazard(python_host python_host.c)
foreach(library native_calls python_of_the_future)
    add_library(${library} SHARED ${library}.c)
    target_link_libraries(${library} PRIVATE hazard-common)
    memplace_test_output(${library})
endforeach()
