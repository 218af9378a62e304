find_library(IBERTY_LIBRARY libiberty.a REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.3)
pkg_check_modules(NUMA REQUIRED IMPORTED_TARGET numa)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)  # as headers alone: its shared library would bring libstdc++'s

# What the preload shares with the tools. It needs nothing from libstdc++.
add_library(memplace-policy-core STATIC
    match/function_name.cpp
    match/glob.cpp
    match/python.cpp
    match/rules.cpp
    match/variable_name.cpp
    model/migration.cpp
    model/need.cpp
    plan/encoding.cpp
    plan/environment.cpp
    plan/shares.cpp)
set_source_files_properties(plan/environment.cpp PROPERTIES COMPILE_DEFINITIONS MEMPLACE_VERSION="${PROJECT_VERSION}")
target_compile_options(memplace-policy-core PRIVATE ${MEMPLACE_IN_PROGRAM_FLAGS})
target_link_libraries(memplace-policy-core PRIVATE ${IBERTY_LIBRARY})

add_library(memplace-policy-base STATIC
    base/files.cpp
    base/text.cpp)
target_link_libraries(memplace-policy-base PUBLIC memplace-policy-core)

add_library(memplace-policy-model STATIC
    model/tally.cpp)

add_library(memplace-policy STATIC
    config/budgets.cpp
    config/collectives.cpp
    config/fit.cpp
    config/fit_tiers.cpp
    config/following.cpp
    config/function_pattern.cpp
    config/hidden_rules.cpp
    config/migration.cpp
    config/places.cpp
    config/read_policy.cpp
    config/read_rule.cpp
    config/replication.cpp
    config/sources.cpp
    config/toml.cpp
    config/value.cpp
    plan/builder.cpp
    topology/best_nodes.cpp
    topology/kernel.cpp
    topology/load.cpp
    topology/machine.cpp
    topology/tiers.cpp)
target_link_libraries(memplace-policy
    PUBLIC memplace-policy-base memplace-policy-collectives
    PRIVATE PkgConfig::HWLOC PkgConfig::NUMA)
target_include_directories(memplace-policy SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
set_source_files_properties(config/toml.cpp PROPERTIES COMPILE_DEFINITIONS TOML_ENABLE_FORMATTERS=0)

memplace_unit_test(policy-test
    SOURCES
        base/hash_test.cpp
        base/kernel_files_test.cpp
        base/page_sample_test.cpp
        base/text_test.cpp
        config/fit_test.cpp
        config/function_pattern_test.cpp
        config/hidden_rules_test.cpp
        config/fit_tiers_test.cpp
        config/migration_test.cpp
        config/read_policy_test.cpp
        config/replication_test.cpp
        config/sources_test.cpp
        match/match_test.cpp
        model/migration_test.cpp
        model/need_test.cpp
        plan/plan_test.cpp
        topology/machine_test.cpp
    LIBRARIES memplace-policy)

add_subdirectory(collectives)
