# Staging: libmemplace-stage.so, which needs neither the preload nor MPI.

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD ON)

# `topology --measure` times the same copies.
add_library(memplace-stage-copies STATIC buffer.cpp)
target_link_libraries(memplace-stage-copies PUBLIC memplace-stream PRIVATE memplace-os-core)

set(headers ${PROJECT_SOURCE_DIR}/interposer/api/include)
add_library(memplace-stage SHARED api.cpp pipeline.cpp)
target_include_directories(memplace-stage INTERFACE ${headers})
target_link_libraries(memplace-stage PRIVATE memplace-stage-copies Threads::Threads)
target_link_options(memplace-stage PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
memplace_public_api(stage)

memplace_unit_test(stage-test SOURCES api_test.cpp ../../stream/copier_test.cpp LIBRARIES memplace-stage memplace-stage-copies)
