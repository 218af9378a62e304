target_sources(memplace-runtime PRIVATE
    code/checks.cpp
    code/copy_module.cpp
    code/decoder.cpp
    code/detour.cpp
    code/dynamic_symbols.cpp
    code/function_copy.cpp
    code/go_exit.cpp
    code/hook.cpp
    code/listing.cpp
    code/relocation.cpp
    code/space.cpp
    code/system_calls.cpp
    code/trampoline.cpp
    code/unwind_tables.cpp
    sample/look_ahead.cpp
    sample/step.cpp
    sample/stepper.cpp
    signals/frame.cpp
    steer/rewriter.cpp)
target_sources(memplace-os-core PRIVATE os/syscall.cpp)
target_sources(memplace-stream PRIVATE stream/copiers.cpp)
set_source_files_properties(code/decoder.cpp TARGET_DIRECTORY memplace-runtime PROPERTIES
    COMPILE_DEFINITIONS MEMPLACE_ZYDIS_LIBRARY="$<TARGET_SONAME_FILE_NAME:Zydis::Zydis>")

memplace_unit_test(code-test SOURCES code/rewriting_test.cpp sample/look_ahead_test.cpp LIBRARIES memplace-runtime)
memplace_unit_test(rewriter-test SOURCES steer/rewriter_test.cpp LIBRARIES memplace-runtime)
memplace_unit_test(steer-test SOURCES steer/steering_test.cpp LIBRARIES memplace-runtime)
