# Areas and replica sets: libmemplace-replicas.so and its Fortran module, which need neither the preload nor MPI.

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD ON)
set(headers ${PROJECT_SOURCE_DIR}/interposer/api/include)

add_library(memplace-replicas SHARED api.cpp area.cpp)
target_include_directories(memplace-replicas INTERFACE ${headers})
target_link_libraries(memplace-replicas PRIVATE memplace-policy memplace-runtime)
target_link_options(memplace-replicas PRIVATE
    LINKER:-z,defs LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

memplace_public_api(replicas)
if(CMAKE_Fortran_COMPILER)
    target_link_libraries(memplace-replicas-fortran INTERFACE memplace-replicas)
endif()

memplace_unit_test(areas-test SOURCES api_test.cpp LIBRARIES memplace-replicas)
