target_sources(memplace-runtime PRIVATE bare_thread.cpp lock.cpp metadata.cpp reclaim.cpp)
