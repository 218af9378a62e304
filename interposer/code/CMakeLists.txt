if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(memplace-runtime PRIVATE other.cpp system_calls_aarch64.cpp)
    return()
endif()

target_sources(memplace-runtime PRIVATE
    x86_64/detour.cpp
    x86_64/dynamic_symbols.cpp
    x86_64/function_copy.cpp
    x86_64/gate.cpp
    x86_64/hook.cpp
    x86_64/library.cpp
    x86_64/listing.cpp
    x86_64/relocation.cpp
    x86_64/space.cpp
    x86_64/system_calls.cpp
    x86_64/unwind_tables.cpp)

memplace_unit_test(code-test SOURCES x86_64/rewriting_test.cpp LIBRARIES memplace-runtime)
