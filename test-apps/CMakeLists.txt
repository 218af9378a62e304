add_subdirectory(workloads)

if(MEMPLACE_TESTS)
    add_subdirectory(applications)
    add_subdirectory(hazards)
    add_subdirectory(probes)
endif()
memplace_pytest(workloads tests/test_workloads.py)
