target_sources(memplace-profiler PRIVATE
    advisor.cpp
    budget_advice.cpp
    candidates.cpp
    doubts.cpp
    migration_choice.cpp
    object_rules.cpp
    matcher.cpp
    need.cpp
    policy_text.cpp
    prediction.cpp
    pruning.cpp
    ranking.cpp
    selection.cpp
    selectors.cpp
    site_rule.cpp
    usage.cpp
    sources.cpp
    tiers.cpp)

memplace_unit_test(advisor-test SOURCES advisor_test.cpp need_test.cpp tiers_test.cpp LIBRARIES memplace-profiler)
target_link_libraries(memplace-profiler PRIVATE memplace-policy-model)
