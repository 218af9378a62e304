target_sources(memplace-runtime PRIVATE
    blocks.cpp
    director.cpp
    follower.cpp
    history.cpp
    migrator.cpp
    mover.cpp
    phase.cpp
    space.cpp)

memplace_unit_test(migrate-test SOURCES director_test.cpp LIBRARIES memplace-runtime)
