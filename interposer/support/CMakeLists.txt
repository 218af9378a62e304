target_sources(memplace-runtime PRIVATE bare_thread.cpp helper_threads.cpp lock.cpp metadata.cpp reclaim.cpp)
