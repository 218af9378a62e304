target_sources(memplace-profiler PRIVATE
    advisor.cpp
    candidates.cpp
    matcher.cpp
    need.cpp
    policy_text.cpp
    pruning.cpp
    selection.cpp
    site_rule.cpp
    usage.cpp
    tiers.cpp)

memplace_unit_test(advisor-test SOURCES advisor_test.cpp need_test.cpp tiers_test.cpp LIBRARIES memplace-profiler)
