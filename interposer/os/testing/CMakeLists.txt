# The preload's own objects, linked again with calls that can be made to fail.
add_library(memplace-faulty MODULE faults.cpp $<TARGET_OBJECTS:memplace-preload>)
target_compile_options(memplace-faulty PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})
target_link_libraries(memplace-faulty PRIVATE ${preload_libraries})
target_link_options(memplace-faulty PRIVATE $<TARGET_PROPERTY:memplace-preload,LINK_OPTIONS>
    LINKER:--wrap=memplace_system_call,--wrap=clone,--wrap=munmap,--wrap=madvise
    LINKER:--wrap=_ZN8memplace14helper_threads5startEPFPvS1_ES1_)
memplace_test_output(memplace-faulty)
