# Areas and replica sets: libmemplace-replicas.so and its Fortran module, which need neither the preload nor MPI.

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD ON)
set(headers ${PROJECT_SOURCE_DIR}/interposer/include)

add_library(memplace-replicas SHARED api.cpp area.cpp replica_set.cpp)
target_include_directories(memplace-replicas INTERFACE ${headers})
target_link_libraries(memplace-replicas PRIVATE memplace-policy memplace-runtime)
target_link_options(memplace-replicas PRIVATE
    LINKER:-z,defs LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

foreach(file replicas.h replicas.f90)
    configure_file(${headers}/memplace/${file} ${PROJECT_BINARY_DIR}/include/memplace/${file} COPYONLY)
endforeach()
if(CMAKE_Fortran_COMPILER)
    add_library(memplace-replicas-fortran STATIC ${headers}/memplace/replicas.f90)
    set_target_properties(memplace-replicas-fortran PROPERTIES
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
        Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
    target_include_directories(memplace-replicas-fortran INTERFACE ${PROJECT_BINARY_DIR}/include)
    target_link_libraries(memplace-replicas-fortran INTERFACE memplace-replicas)
endif()

memplace_unit_test(areas-test SOURCES api_test.cpp LIBRARIES memplace-replicas)
