target_sources(memplace-profiler PRIVATE
    course.cpp
    csv.cpp
    diff.cpp
    findings.cpp
    folded.cpp
    html.cpp
    json.cpp
    layout.cpp
    measures.cpp
    open.cpp
    pprof.cpp
    ranks.cpp
    rows.cpp
    summaries.cpp
    text.cpp
    verdict.cpp)

# The page, with its style and scripts, becomes one string in the command.
set(scripts page/elements.js page/charts.js page/flame.js page/sites.js page/course.js page/placement.js
    page/page.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html page/page.css ${scripts})
set(script "")
foreach(file IN LISTS scripts)
    file(READ ${file} text)
    string(APPEND script "${text}")
endforeach()
file(READ page/page.css style)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page.h.in generated/page.h @ONLY)
target_include_directories(memplace-profiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

memplace_unit_test(report-test
    SOURCES agreement_test.cpp findings_test.cpp report_test.cpp rows_test.cpp verdict_test.cpp
    LIBRARIES memplace-profiler nlohmann_json::nlohmann_json)
