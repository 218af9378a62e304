find_library(IBERTY_LIBRARY libiberty.a REQUIRED)

# What the preload shares with the tools. It needs nothing from libstdc++.
add_library(memplace-policy-core STATIC
    match/function_name.cpp
    match/glob.cpp)
target_compile_options(memplace-policy-core PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})
target_link_libraries(memplace-policy-core PRIVATE ${IBERTY_LIBRARY})

add_library(memplace-policy-base STATIC
    base/files.cpp
    base/text.cpp)
target_link_libraries(memplace-policy-base PUBLIC memplace-policy-core)

add_library(memplace-policy-model STATIC
    model/tally.cpp)
