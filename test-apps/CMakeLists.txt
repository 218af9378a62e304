if(MEMPLACE_TESTS)
    add_subdirectory(applications)
endif()
