find_path(LIBUNWIND_INCLUDE_DIR libunwind.h REQUIRED)  # the library is loaded at run time, if a plan needs it

add_library(memplace-runtime STATIC
    os/aside.cpp
    os/file.cpp
    os/inspect.cpp
    os/loader.cpp
    os/lock.cpp
    os/memory.cpp
    os/message.cpp
    os/metadata.cpp
    os/obstacle.cpp
    os/output.cpp
    os/proc.cpp
    os/process.cpp
    os/restart.cpp
    os/segment.cpp
    os/signal.cpp
    signals/signals.cpp
    site/frames.cpp
    site/image.cpp
    site/sites.cpp
    site/symbol_table.cpp
    site/unwinder.cpp
    site/walker.cpp
    pace/entries.cpp
    pace/pace.cpp
    arena/arena.cpp
    arena/backing.cpp
    arena/free_spans.cpp
    arena/lanes.cpp
    arena/page_heap.cpp
    arena/page_map.cpp
    arena/page_release.cpp
    arena/pool_keeper.cpp
    arena/slab_heap.cpp
    arena/span_table.cpp
    arena/stripes.cpp
    arena/thread_cache.cpp
    record/block_table.cpp
    record/books.cpp
    record/object_index.cpp
    record/profile.cpp
    record/record_file.cpp
    record/stages.cpp
    record/survey.cpp
    record/watcher.cpp
    sample/access_recorder.cpp
    sample/access_records.cpp
    sample/sampling.cpp
    runtime/allocation.cpp
    runtime/census.cpp
    runtime/collectives.cpp
    runtime/handover.cpp
    runtime/job.cpp
    runtime/ledger.cpp
    runtime/lifecycle.cpp
    runtime/monitor.cpp
    runtime/next.cpp
    runtime/pacing.cpp
    runtime/plan_source.cpp
    runtime/profiling.cpp
    runtime/reallocation.cpp
    runtime/release.cpp
    runtime/reporter.cpp
    runtime/summary.cpp
    runtime/thread_start.cpp
    runtime/threads.cpp
    runtime/variables.cpp)
target_compile_options(memplace-runtime PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})
target_include_directories(memplace-runtime SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})
target_link_libraries(memplace-runtime PUBLIC memplace-policy-core memplace-policy-collectives Threads::Threads ${CMAKE_DL_LIBS})

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    find_package(zydis 4 REQUIRED)  # loaded at run time, too
    target_sources(memplace-runtime PRIVATE code/decoder.cpp sample/stepper_x86_64.cpp)
    set_source_files_properties(code/decoder.cpp PROPERTIES
        COMPILE_DEFINITIONS MEMPLACE_ZYDIS_LIBRARY="$<TARGET_SONAME_FILE_NAME:Zydis::Zydis>")
else()
    target_sources(memplace-runtime PRIVATE sample/stepper_other.cpp)
endif()

add_library(memplace-preload SHARED
    entry/cxx_runtime.cpp
    entry/exec.cpp
    entry/guards/fortified.cpp
    entry/guards/guards.cpp
    entry/malloc.cpp
    entry/new.cpp
    entry/process.cpp
    entry/signals.cpp)
target_compile_options(memplace-preload PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS} -fno-builtin)
# libc comes last, after every archive that may need it.
set(preload_libraries memplace-runtime memplace-policy-collectives memplace-policy-core ${IBERTY_LIBRARY} gcc c)
target_link_libraries(memplace-preload PRIVATE ${preload_libraries})
# With no default libraries and no undefined symbols, a use of the C++ runtime is a link error.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
target_link_options(memplace-preload PRIVATE
    -nodefaultlibs LINKER:-z,defs LINKER:-z,now LINKER:-z,nodelete LINKER:--version-script=${exports})
set_target_properties(memplace-preload PROPERTIES OUTPUT_NAME memplace LINK_DEPENDS ${exports})

memplace_unit_test(interposer-test
    SOURCES
        arena/arena_test.cpp
        os/lock_test.cpp
        record/record_test.cpp
        runtime/output_path_test.cpp
        sample/sample_test.cpp
        signals/signals_test.cpp
        site/sites_test.cpp
    LIBRARIES memplace-runtime)

add_subdirectory(areas)
if(MEMPLACE_TESTS)
    add_subdirectory(os/testing)
endif()
add_subdirectory(arena)
add_subdirectory(code)
add_subdirectory(replica)
add_subdirectory(steer)
add_subdirectory(migrate)
add_subdirectory(stage)
add_subdirectory(tally)
add_subdirectory(collectives)
