target_sources(memplace-runtime PRIVATE
    arrangement.cpp
    catalog.cpp
    chunk_scanner.cpp
    copy_file.cpp
    cover.cpp
    feature.cpp
    foreign_writes.cpp
    protection.cpp
    replicas.cpp
    rule_protector.cpp
    sealer.cpp
    sealing_thread.cpp
    steer/shadows.cpp
    summary.cpp
    unseen_writers.cpp)

memplace_unit_test(replica-test
    SOURCES decisions_test.cpp steer/explored_test.cpp steer/layout_test.cpp
    LIBRARIES memplace-runtime)
