target_sources(memplace-runtime PRIVATE
    budget.cpp
    budget_upkeep.cpp
    cells.cpp
    directory.cpp
    feature.cpp
    status_publisher.cpp
    summary.cpp)

memplace_unit_test(budget-test SOURCES budget_test.cpp LIBRARIES memplace-runtime)
