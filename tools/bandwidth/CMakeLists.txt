pkg_check_modules(NUMA REQUIRED IMPORTED_TARGET numa)

add_library(memplace-bandwidth STATIC measure.cpp)
target_link_libraries(memplace-bandwidth
    PUBLIC memplace-policy
    PRIVATE memplace-stage-copies PkgConfig::NUMA Threads::Threads)
