add_executable(sweeper sweeper.cpp)
target_link_libraries(sweeper PRIVATE workload-common Threads::Threads)
memplace_test_output(sweeper)

memplace_pytest(migration ../tests/test_migration.py)
# Alone, since the guest's clock runs on while the host runs others, and helpers back off from moves that seem slow.
memplace_pytest(migration-guest ../tests/test_migration_guest.py SERIAL)
memplace_pytest(migration-soak ../tests/test_migration_soak.py SLOW)
