target_sources(memplace-runtime PRIVATE
    handover.cpp
    job.cpp
    ledger.cpp
    plan_source.cpp)
