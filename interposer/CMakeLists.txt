find_path(LIBUNWIND_INCLUDE_DIR libunwind.h REQUIRED)  # the library is loaded at run time, if a plan needs it

add_library(memplace-runtime STATIC
    object/index.cpp
    site/debug_files.cpp
    site/frames.cpp
    site/image.cpp
    site/python/code.cpp
    site/python/frame_walker.cpp
    site/python/interpreter.cpp
    site/python/layout.cpp
    site/python/line_table.cpp
    site/python/lines.cpp
    site/sites.cpp
    site/symbol_table.cpp
    site/unwinder.cpp
    site/walker.cpp)
target_compile_options(memplace-runtime PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})
target_include_directories(memplace-runtime SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})
target_link_libraries(memplace-runtime
    PUBLIC memplace-os-core memplace-policy-core memplace-policy-collectives Threads::Threads ${CMAKE_DL_LIBS})

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    find_package(zydis 4 REQUIRED)  # loaded at run time, too
endif()

add_library(memplace-stream STATIC stream/copier.cpp)
target_compile_options(memplace-stream PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})

add_library(memplace-preload SHARED
    entry/cxx_runtime.cpp
    entry/guards/datatypes.cpp
    entry/guards/fortified.cpp
    entry/guards/guards.cpp
    entry/guards/kernel_calls.cpp
    entry/guards/requests.cpp
    entry/malloc.cpp
    entry/malloc_control.cpp
    entry/mappings.cpp
    entry/new.cpp
    entry/old_signals.cpp
    entry/process.cpp
    entry/sanitizers.cpp
    entry/signals.cpp)
target_compile_options(memplace-preload PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS} -fno-builtin)
# libc comes last, after every archive that may need it.
set(preload_libraries memplace-runtime memplace-policy-collectives memplace-policy-core ${IBERTY_LIBRARY} gcc c)
target_link_libraries(memplace-preload PRIVATE ${preload_libraries})
# With no default libraries and no undefined symbols, a use of the C++ runtime is a link error.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
target_link_options(memplace-preload PRIVATE
    -nodefaultlibs LINKER:-z,defs LINKER:-z,now LINKER:-z,nodelete LINKER:--exclude-libs,ALL
    LINKER:--version-script=${exports})
set_target_properties(memplace-preload PROPERTIES OUTPUT_NAME memplace LINK_DEPENDS ${exports})

memplace_unit_test(interposer-test
    SOURCES
        arena/arena_test.cpp
        arena/recycling_test.cpp
        object/index_test.cpp
        os/counters_test.cpp
        support/lock_test.cpp
        features/profile/record_test.cpp
        job/output_path_test.cpp
        features/profile/sample_test.cpp
        observe/sample/burst_schedule_test.cpp
        observe/signals/signals_test.cpp
        site/python/line_table_test.cpp
        site/sites_test.cpp
    LIBRARIES memplace-runtime)

# memplace_public_api(<name>): puts memplace/<name>.h in the build tree, and any Fortran module of that name beside it.
# The module is built as memplace-<name>-fortran.
function(memplace_public_api name)
    set(source ${PROJECT_SOURCE_DIR}/interposer/api/include/memplace/${name})
    set(include ${PROJECT_BINARY_DIR}/include)
    configure_file(${source}.h ${include}/memplace/${name}.h COPYONLY)
    if(NOT EXISTS ${source}.f90)
        return()
    endif()
    configure_file(${source}.f90 ${include}/memplace/${name}.f90 COPYONLY)
    if(CMAKE_Fortran_COMPILER)
        add_library(memplace-${name}-fortran STATIC ${source}.f90)
        set_target_properties(memplace-${name}-fortran PROPERTIES
            ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib Fortran_MODULE_DIRECTORY ${include})
        target_include_directories(memplace-${name}-fortran INTERFACE ${include})
    endif()
endfunction()

add_subdirectory(os)
add_subdirectory(support)
add_subdirectory(loader)
add_subdirectory(arena)
add_subdirectory(observe)
add_subdirectory(job)
add_subdirectory(summary)
add_subdirectory(features/budget)
add_subdirectory(features/collectives)
add_subdirectory(features/iterations)
add_subdirectory(features/profile)
add_subdirectory(features/replica)
add_subdirectory(features/migrate)
add_subdirectory(features/sources)
add_subdirectory(features/follow)
add_subdirectory(features/auto)
add_subdirectory(runtime)
add_subdirectory(collectives)
add_subdirectory(api/replicas)
add_subdirectory(api/stage)
add_subdirectory(api/tally)
add_subdirectory(arch/${CMAKE_SYSTEM_PROCESSOR})
