target_sources(memplace-runtime PRIVATE
    arena.cpp
    backing.cpp
    block_cache.cpp
    budget.cpp
    budget_upkeep.cpp
    cells.cpp
    directory.cpp
    evidence.cpp
    free_spans.cpp
    headroom.cpp
    huge_pages.cpp
    lanes.cpp
    page_heap.cpp
    page_map.cpp
    page_release.cpp
    recycling.cpp
    scavenger.cpp
    slab_heap.cpp
    span_table.cpp
    speculation.cpp
    status_publisher.cpp
    strays.cpp
    stripes.cpp
    thread_cache.cpp
    upkeep.cpp)

memplace_unit_test(budget-test SOURCES budget_test.cpp LIBRARIES memplace-runtime)
