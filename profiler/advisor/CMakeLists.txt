target_sources(memplace-profiler PRIVATE
    advisor.cpp
    candidates.cpp
    policy_text.cpp
    selection.cpp
    tiers.cpp)

memplace_unit_test(advisor-test SOURCES advisor_test.cpp tiers_test.cpp LIBRARIES memplace-profiler)
