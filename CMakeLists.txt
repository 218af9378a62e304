cmake_minimum_required(VERSION 3.22)
project(memplace VERSION 0.1.0 LANGUAGES C CXX)

option(MEMPLACE_TESTS "Build the tests" ON)
option(MEMPLACE_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/cmake)
include(Settings)
include(Mpi)
include(Testing)

# The layers, lowest first: each uses only those before it.
add_subdirectory(policy)
add_subdirectory(profiler)
add_subdirectory(interposer)
add_subdirectory(tools)
add_subdirectory(test-apps)
