target_sources(memplace-runtime PRIVATE
    access_recorder.cpp
    access_records.cpp
    block_table.cpp
    deleted_libraries.cpp
    feature.cpp
    inspector.cpp
    object_recorder.cpp
    profile.cpp
    record_file.cpp
    site_counts.cpp
    stages.cpp
    survey.cpp
    watcher.cpp)
