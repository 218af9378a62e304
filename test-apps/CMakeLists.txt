add_subdirectory(workloads)

if(MEMPLACE_TESTS)
    add_subdirectory(applications)
endif()
memplace_pytest(workloads tests/test_workloads.py)
