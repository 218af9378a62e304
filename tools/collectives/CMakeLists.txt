add_library(memplace-collectives-tools STATIC cache_probe.cpp capture.cpp tuning.cpp)
target_link_libraries(memplace-collectives-tools PUBLIC memplace-policy-collectives Threads::Threads)
memplace_unit_test(collectives-tuning-test SOURCES tuning_test.cpp LIBRARIES memplace-collectives-tools)

foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    set(timer time-collectives-${flavour})
    add_executable(${timer} time_collectives.cpp)
    target_link_libraries(${timer} PRIVATE mpi::${flavour} ${CMAKE_DL_LIBS})
    set_target_properties(${timer} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/memplace INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${timer} RUNTIME DESTINATION libexec/memplace)
endforeach()
