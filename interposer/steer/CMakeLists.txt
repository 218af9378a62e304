if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(memplace-runtime PRIVATE steering_other.cpp)
    return()
endif()

target_sources(memplace-runtime PRIVATE loads_x86_64.cpp shadows.cpp steering_x86_64.cpp)

memplace_unit_test(steer-test SOURCES explored_test.cpp layout_test.cpp steering_x86_64_test.cpp LIBRARIES memplace-runtime)
