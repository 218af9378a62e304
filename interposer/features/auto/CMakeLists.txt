target_sources(memplace-runtime PRIVATE
    decider.cpp
    feature.cpp
    heat_map.cpp
    hoarding.cpp
    journal.cpp
    tier_balance.cpp
    tier_pair.cpp
    write_watch.cpp)

memplace_unit_test(auto-test SOURCES auto_test.cpp LIBRARIES memplace-runtime)
