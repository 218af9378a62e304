# Programs that do what has broken preloaded allocators before. tests/support/hazards.py says how each is run.

# The compiler must keep every allocation and frame, and must not object to the misuse that is the point.
add_library(hazard-common STATIC common.c)
target_compile_definitions(hazard-common PUBLIC _GNU_SOURCE)
target_compile_options(hazard-common PUBLIC -O1 -fno-builtin -U_FORTIFY_SOURCE)
target_link_libraries(hazard-common PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(hazard-common PROPERTIES C_VISIBILITY_PRESET hidden)
set_source_files_properties(own_new.cpp PROPERTIES COMPILE_OPTIONS -Wno-sized-deallocation)
set_source_files_properties(no_unwind_tables.c PROPERTIES
    COMPILE_OPTIONS "-g0;-fno-asynchronous-unwind-tables;-fno-unwind-tables;-fomit-frame-pointer")

add_library(hazard-warm-up OBJECT warm_up.c)
target_link_libraries(hazard-warm-up PRIVATE hazard-common)

function(memplace_hazard name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE hazard-warm-up hazard-common)
    memplace_test_output(${name})
endfunction()

function(memplace_hazard_plugin name source)
    add_library(${name} SHARED plugins/${source})
    target_link_libraries(${name} PRIVATE hazard-common)
    memplace_test_output(${name})
endfunction()

foreach(source
        address_space.c alignments.cpp busy_exit.c churn.c deep_binding.c early_constructor.c edge_sizes.c forking.c
        impossible_new.cpp kept_errno.c loader_lock.c many_blocks.c memory_hooks.c own_new.cpp pairings.cpp
        plugin_host.c process_family.c producer_consumer.c refuse_numa.c registered_frames.cpp reused_descriptors.c
        short_threads.c signals.c static_program.c stdio_locks.c sudden_end.c thread_local_plugins.c)
    get_filename_component(name ${source} NAME_WE)
    memplace_hazard(${name} ${source})
endforeach()
memplace_hazard(allocator_entries allocator_entries.c)
memplace_hazard(enter_namespace enter_namespace.c)
memplace_hazard(refuse_call refuse_call.c)
memplace_hazard(waiting_callback waiting_callback.c)
memplace_hazard(large_blocks large_blocks.c)
memplace_hazard(munmap_hook munmap_hook.c)
memplace_hazard(own_signals own_signals.c)
memplace_hazard(new_blocks new_blocks.c)
memplace_hazard(own_traps own_traps.c)
memplace_hazard(vfork_allocates vfork_allocates.c)
memplace_hazard(whole_life whole_life.c)
memplace_hazard(odd_stacks odd_stacks.c no_unwind_tables.c)
target_link_options(static_program PRIVATE -static)

foreach(source deep_bound.c early.c io_tracer.c joining.c late_destructor.c sibling_opener.c thread_local.c throwing.cpp)
    get_filename_component(name ${source} NAME_WE)
    memplace_hazard_plugin(${name} ${source})
endforeach()
target_link_libraries(early_constructor PRIVATE early)
target_link_libraries(busy_exit PRIVATE late_destructor)
set_target_properties(memory_hooks munmap_hook PROPERTIES ENABLE_EXPORTS ON)

memplace_hazard_plugin(early_fork early_fork.c)
memplace_hazard_plugin(older_loader named.c)  # a look-up of this function gives null, as before glibc 2.35
target_compile_definitions(older_loader PRIVATE ALLOCATING_FUNCTION=allocate_in_older_loader)
target_link_options(older_loader PRIVATE LINKER:--defsym=_dl_find_object=0)
memplace_hazard_plugin(lazy_wrapper lazy_wrapper.c)
memplace_hazard_plugin(early_deep_opener early_deep_opener.c)
set_target_properties(early_deep_opener PROPERTIES BUILD_RPATH "$ORIGIN")
target_link_options(allocator_entries PRIVATE LINKER:-z,now)

memplace_hazard_plugin(aligning_new aligning_new.cpp)
memplace_hazard_plugin(own_runtime throwing.cpp)
target_link_options(own_runtime PRIVATE -static-libstdc++)

foreach(name first other)
    memplace_hazard_plugin(${name}_named named.c)
    target_compile_definitions(${name}_named PRIVATE ALLOCATING_FUNCTION=allocate_in_${name})
endforeach()

memplace_hazard_plugin(sibling thread_local.c)
set_target_properties(sibling PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin/siblings)
set_target_properties(sibling_opener PROPERTIES BUILD_RPATH "$ORIGIN/siblings")
