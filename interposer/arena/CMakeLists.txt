target_sources(memplace-runtime PRIVATE
    arena.cpp
    backing.cpp
    budget.cpp
    budget_upkeep.cpp
    bulletin.cpp
    cells.cpp
    directory.cpp
    free_spans.cpp
    lanes.cpp
    page_heap.cpp
    page_map.cpp
    page_release.cpp
    pool_keeper.cpp
    slab_heap.cpp
    span_table.cpp
    stripes.cpp
    thread_cache.cpp)

memplace_unit_test(budget-test SOURCES budget_test.cpp LIBRARIES memplace-runtime)
