target_sources(memplace-runtime PRIVATE
    ../os/affinity.cpp ../os/exports.cpp ../os/latch.cpp ../os/memory_file.cpp ../os/remapping.cpp ../os/room.cpp
    arrangement.cpp copy_file.cpp cover.cpp foreign_writes.cpp keeper.cpp library.cpp protection.cpp replicas.cpp rule_warden.cpp
    sealer.cpp tender.cpp
    ../runtime/replication.cpp ../runtime/replication_summary.cpp)

memplace_unit_test(replica-test SOURCES decisions_test.cpp LIBRARIES memplace-runtime)
