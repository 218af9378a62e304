# With MEMPLACE_FOLDER_UNITS, the sources of each folder compile as one unit. That suits a build that is made once.

include(Targets)

memplace_list_targets(${PROJECT_SOURCE_DIR} targets)
list(FILTER targets INCLUDE REGEX "^memplace-(cli|policy|policy-core|profiler|runtime|tune)$")
foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    get_target_property(home ${target} SOURCE_DIR)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home} NORMALIZE)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(GET folder FILENAME group)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endforeach()
