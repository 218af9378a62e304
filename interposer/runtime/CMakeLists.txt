target_sources(memplace-runtime PRIVATE
    allocation.cpp
    allocator_entries.cpp
    lifecycle.cpp
    malloc_control.cpp
    mapping_calls.cpp
    monitor.cpp
    next.cpp
    program_calls.cpp
    threads.cpp)
