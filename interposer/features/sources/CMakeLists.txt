target_sources(memplace-runtime PRIVATE
    feature.cpp
    files.cpp
    gather.cpp
    mappings.cpp
    modules.cpp
    placer.cpp
    regions.cpp
    selector.cpp
    tracker.cpp)

memplace_unit_test(sources-test SOURCES regions_test.cpp LIBRARIES memplace-runtime)
