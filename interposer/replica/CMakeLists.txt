target_sources(memplace-runtime PRIVATE
    ../os/affinity.cpp ../os/memory_file.cpp ../os/remapping.cpp ../os/room.cpp
    arrangement.cpp copy_file.cpp cover.cpp keeper.cpp library.cpp protection.cpp replicas.cpp rule_warden.cpp
    sealer.cpp tender.cpp
    ../runtime/replication.cpp ../runtime/replication_summary.cpp)
