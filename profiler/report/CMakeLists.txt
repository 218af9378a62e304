target_sources(memplace-profiler PRIVATE
    json.cpp
    text.cpp)

memplace_unit_test(report-test SOURCES report_test.cpp LIBRARIES memplace-profiler)
