target_sources(memplace-runtime PRIVATE
    feature.cpp)
