target_sources(memplace-runtime PRIVATE
    handover.cpp
    job.cpp
    leave_mpi.cpp
    ledger.cpp
    plan_source.cpp
    variables.cpp)
