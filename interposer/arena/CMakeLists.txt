if(MEMKIND_INCLUDE_DIR)
    target_sources(memplace-runtime PRIVATE ../os/memkind.cpp)
    target_include_directories(memplace-runtime SYSTEM PRIVATE ${MEMKIND_INCLUDE_DIR})
else()
    target_sources(memplace-runtime PRIVATE ../os/memkind_absent.cpp)
endif()

target_sources(memplace-runtime PRIVATE
    ../os/file_memory.cpp
    ../os/nodes.cpp
    ../runtime/spaces.cpp
    ../runtime/tiers.cpp
    budget.cpp
    budget_upkeep.cpp
    bulletin.cpp
    cells.cpp
    directory.cpp)

memplace_unit_test(budget-test SOURCES budget_test.cpp LIBRARIES memplace-runtime)
