add_executable(sweeper sweeper.cpp)
target_link_libraries(sweeper PRIVATE workload-common Threads::Threads)
memplace_test_output(sweeper)

memplace_pytest(migration ../tests/test_migration.py)
