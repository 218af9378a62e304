target_sources(memplace-runtime PRIVATE
    blocks.cpp
    director.cpp
    follower.cpp
    history.cpp
    migrator.cpp
    mover.cpp
    phase.cpp
    space.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(memplace-runtime PRIVATE look_ahead_x86_64.cpp step_x86_64.cpp)
else()
    target_sources(memplace-runtime PRIVATE look_ahead_other.cpp)
endif()

memplace_unit_test(migrate-test
    SOURCES director_test.cpp look_ahead_test.cpp
    LIBRARIES memplace-runtime)
