add_executable(sweeper sweeper.cpp)
target_link_libraries(sweeper PRIVATE workload-common Threads::Threads)
memplace_test_output(sweeper)

memplace_pytest(migration ../tests/test_migration.py)
memplace_pytest(migration-guest ../tests/test_migration_guest.py)
memplace_pytest(migration-soak ../tests/test_migration_soak.py SLOW)
