# The installed tree. No file in it names the prefix, so it can be moved.
#
# It has the shape of the build tree: a target is a product if it is built into bin/, lib/ or libexec/, and so is every
# public header. No folder needs install rules of its own. The target `products` builds all that is installed.

include(Targets)

set(package ${PROJECT_SOURCE_DIR}/tools/package)
set(generated ${PROJECT_BINARY_DIR}/package)

# The folder of the tree that the target belongs in, or nothing.
function(memplace_product_folder target result)
    set(output_EXECUTABLE RUNTIME)
    set(output_SHARED_LIBRARY LIBRARY)
    set(output_STATIC_LIBRARY ARCHIVE)
    get_target_property(type ${target} TYPE)
    get_target_property(output ${target} ${output_${type}}_OUTPUT_DIRECTORY)
    set(${result} "" PARENT_SCOPE)
    foreach(folder bin lib libexec/memplace)
        if(output STREQUAL "${PROJECT_BINARY_DIR}/${folder}")
            set(${result} ${folder} PARENT_SCOPE)
        endif()
    endforeach()
endfunction()

# Programs and libraries

add_custom_target(products)
set(MEMPLACE_LIBRARIES "")  # those that a program links, without "memplace-"
memplace_list_targets(${PROJECT_SOURCE_DIR} targets)
foreach(target IN LISTS targets)
    memplace_product_folder(${target} folder)
    if(NOT folder)
        continue()
    endif()
    add_dependencies(products ${target})
    install(TARGETS ${target} DESTINATION ${folder})
    # Dependencies outside the system's folders are found where the build found them.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    if(folder STREQUAL lib)
        set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
        if(NOT target MATCHES "^memplace-(preload|mpi-.*)$")
            string(REGEX REPLACE "^memplace-" "" name ${target})
            list(APPEND MEMPLACE_LIBRARIES ${name})
        endif()
    endif()
endforeach()

# What the preload opens at run time, which the linker does not know of.
find_library(UNWIND_LIBRARY unwind-${CMAKE_SYSTEM_PROCESSOR} HINTS ${LIBUNWIND_INCLUDE_DIR}/../lib REQUIRED)
set(CPACK_MEMPLACE_LOADED ${UNWIND_LIBRARY})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    find_package(zydis 4 REQUIRED)
    get_target_property(zydis Zydis::Zydis LOCATION)
    list(APPEND CPACK_MEMPLACE_LOADED ${zydis})
endif()
if(MEMKIND_INCLUDE_DIR)
    find_library(MEMKIND_LIBRARY memkind HINTS ${MEMKIND_INCLUDE_DIR}/../lib)
endif()

# lib/memplace/ holds the tarball's own libraries. These paths come before the user's LD_LIBRARY_PATH.
set_property(TARGET memplace-cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib/memplace)
set_property(TARGET memplace-preload memplace-replicas APPEND PROPERTY INSTALL_RPATH $ORIGIN/memplace)
set_property(TARGET memplace-cli memplace-preload APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
foreach(library IN LISTS CPACK_MEMPLACE_LOADED MEMKIND_LIBRARY)
    cmake_path(GET library PARENT_PATH folder)
    if(library AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        set_property(TARGET memplace-preload APPEND PROPERTY INSTALL_RPATH ${folder})
    endif()
endforeach()

# Headers and Fortran modules. A compiled module suits only the compiler that made it, so its source is there too.

install(DIRECTORY ${PROJECT_SOURCE_DIR}/interposer/api/include/memplace DESTINATION include)
if(CMAKE_Fortran_COMPILER)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include FILES_MATCHING PATTERN *.mod)
endif()

# What build systems, shells and the module command read

include(CMakePackageConfigHelpers)
configure_file(${package}/templates/memplaceConfig.cmake.in ${generated}/memplaceConfig.cmake @ONLY)
write_basic_package_version_file(${generated}/memplaceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/memplaceConfig.cmake ${generated}/memplaceConfigVersion.cmake DESTINATION lib/cmake/memplace)

list(TRANSFORM MEMPLACE_LIBRARIES PREPEND memplace- OUTPUT_VARIABLE names)
foreach(name memplace ${names})
    set(libraries "-L\${libdir} -l${name}")
    if(name STREQUAL memplace)
        list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE libraries)  # for the headers that need no library
    endif()
    configure_file(${package}/templates/memplace.pc.in ${generated}/${name}.pc @ONLY)
    install(FILES ${generated}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

configure_file(${package}/templates/modulefile.in ${generated}/modulefile @ONLY)
install(FILES ${generated}/modulefile DESTINATION share/modulefiles/memplace RENAME ${PROJECT_VERSION})

install(FILES ${package}/completion/memplace.bash DESTINATION share/bash-completion/completions RENAME memplace)
install(FILES ${package}/completion/memplace.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ${package}/completion/memplace.zsh DESTINATION share/zsh/site-functions RENAME _memplace)

# The manual. The command writes its own man pages.

install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/memplace)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/memplace)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/memplace FILES_MATCHING PATTERN *.toml PATTERN *.json)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "Building without man pages: they need a CMAKE_CROSSCOMPILING_EMULATOR")
else()
    add_custom_command(OUTPUT ${generated}/man1/memplace.1 DEPENDS memplace-cli VERBATIM
        COMMAND ${CMAKE_COMMAND} -E rm -rf ${generated}/man1
        COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}/man1
        COMMAND memplace-cli manual ${generated}/man1)
    add_custom_target(man-pages ALL DEPENDS ${generated}/man1/memplace.1)
    add_dependencies(products man-pages)
    install(DIRECTORY ${generated}/man1 DESTINATION share/man)
endif()
