target_sources(memplace-runtime PRIVATE
    feature.cpp
    follower.cpp
    history.cpp
    migrator.cpp
    mover.cpp
    phase.cpp
    planner.cpp
    space.cpp)

memplace_unit_test(migrate-test SOURCES planner_test.cpp LIBRARIES memplace-runtime)
