# Languages, warnings and output folders that every target shares.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Line tables are enough for a backtrace, and cost far less to compile than full debug information.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(Optional)

# The build tree has the shape of the installed one. Test programs go elsewhere: see Testing.cmake.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wno-missing-field-initializers)
if(MEMPLACE_WERROR)
    list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>")
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Code in the program uses these headers without linking a target that would lead to them.
set(headers libiberty/demangle.h numaif.h)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(APPEND headers Zycore/Types.h Zydis/Zydis.h)
endif()
foreach(header IN LISTS headers)
    string(MAKE_C_IDENTIFIER INCLUDE_DIR_${header} folder)
    find_path(${folder} ${header} REQUIRED)
    include_directories(SYSTEM ${${folder}})
endforeach()

# For code that runs inside the user's program, and so must not need the C++ runtime or export a name by accident.
set(MEMPLACE_IN_PROGRAM_FLAGS
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -ftls-model=initial-exec
    -fvisibility=hidden -fvisibility-inlines-hidden -U_GLIBCXX_ASSERTIONS -D_GLIBCXX_NO_ASSERTIONS)
