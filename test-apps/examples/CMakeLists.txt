# Examples of the C API. The tests build histogram.f90 as a user would, with each MPI's own compiler wrapper.

find_package(OpenMP COMPONENTS C)
foreach(flavour IN LISTS MEMPLACE_MPI_FLAVOURS)
    add_executable(transport-${flavour} transport/main.c transport/options.c transport/physics.c)
    target_link_libraries(transport-${flavour} PRIVATE memplace-tally-${flavour} m $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
    set_target_properties(transport-${flavour} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()

add_executable(staged-push staged_push.c)
target_link_libraries(staged-push PRIVATE memplace-stage)
set_target_properties(staged-push PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(marked-loop marked_loop.c)
target_include_directories(marked-loop PRIVATE ${PROJECT_SOURCE_DIR}/interposer/api/include)
target_link_libraries(marked-loop PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(marked-loop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(replicated-lookup replicated_lookup.c)
target_link_libraries(replicated-lookup PRIVATE memplace-replicas $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
set_target_properties(replicated-lookup PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
