target_sources(memplace-runtime PRIVATE
    feature.cpp
    follower.cpp
    layout.cpp
    mover.cpp
    observer.cpp
    period.cpp
    records.cpp
    sample_store.cpp)

memplace_unit_test(follow-test SOURCES follow_test.cpp LIBRARIES memplace-runtime)
