target_sources(memplace-runtime PRIVATE
    page_counter.cpp
    reporter.cpp
    summary.cpp)
