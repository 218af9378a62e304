target_sources(memplace-runtime PRIVATE exports.cpp objects.cpp obstacle.cpp)
target_sources(memplace-os-core PRIVATE restart.cpp)
