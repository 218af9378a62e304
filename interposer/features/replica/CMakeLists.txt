target_sources(memplace-runtime PRIVATE
    adoption.cpp
    arrangement.cpp
    catalog.cpp
    chunk_scanner.cpp
    copy_file.cpp
    copy_threads.cpp
    cover.cpp
    feature.cpp
    foreign_writes.cpp
    loans.cpp
    mapped_files.cpp
    mapping_budget.cpp
    objects.cpp
    protection.cpp
    replicas.cpp
    requests.cpp
    rule_protector.cpp
    sealer.cpp
    sealing_thread.cpp
    spare_memory.cpp
    steer/copy_table.cpp
    steer/loads.cpp
    steer/prefetches.cpp
    steer/shadows.cpp
    steer/steering.cpp
    summary.cpp
    unseen_writers.cpp)

memplace_unit_test(replica-test
    SOURCES decisions_test.cpp steer/explored_test.cpp steer/layout_test.cpp steer/prefetches_test.cpp
    LIBRARIES memplace-runtime)
