target_sources(memplace-runtime PRIVATE
    arrangement.cpp
    copy_file.cpp
    cover.cpp
    foreign_writes.cpp
    keeper.cpp
    library.cpp
    protection.cpp
    replicas.cpp
    rule_warden.cpp
    sealer.cpp
    steer/shadows.cpp
    tender.cpp
    unseen_writers.cpp)

memplace_unit_test(replica-test
    SOURCES decisions_test.cpp steer/explored_test.cpp steer/layout_test.cpp
    LIBRARIES memplace-runtime)
