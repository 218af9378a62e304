cmake_minimum_required(VERSION 3.22)
project(memplace VERSION 0.1.0 LANGUAGES C CXX
    DESCRIPTION "Puts each heap object of an unmodified program in the right memory")

option(MEMPLACE_TESTS "Build the tests" ON)
option(MEMPLACE_FOLDER_UNITS "Compile each folder as one unit, which is quicker for a single build" OFF)
option(MEMPLACE_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/dev/cmake)
include(Settings)
include(Mpi)
include(Testing)

# The layers, lowest first: each uses only those before it.
add_subdirectory(policy)
add_subdirectory(profiler)
add_subdirectory(interposer)
add_subdirectory(tools)
add_subdirectory(test-apps)

if(MEMPLACE_TESTS)
    include(Sanitizers)
endif()
if(MEMPLACE_FOLDER_UNITS)
    include(FolderUnits)
endif()
include(Install)
include(Packages)
