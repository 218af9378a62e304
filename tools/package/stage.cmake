# CPack runs this on the installed tree before it packs it. tools/dev/cmake/Packages.cmake sets the CPACK_MEMPLACE_* values.

cmake_policy(VERSION 3.22)

# The Debian package that holds a file, or nothing.
function(memplace_owner_of file result)
    file(REAL_PATH ${file} file)
    string(REGEX REPLACE "^/usr/" "/" unmerged ${file})
    execute_process(COMMAND dpkg-query --search ${file} ${unmerged} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX REPLACE ":.*" "" owner "${owner}")
    set(${result} ${owner} PARENT_SCOPE)
endfunction()

set(tree ${CPACK_TEMPORARY_INSTALL_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
cmake_path(NORMAL_PATH tree)
file(GLOB programs ${tree}/bin/* ${tree}/libexec/memplace/* ${tree}/lib/*.so.${CPACK_PACKAGE_VERSION})

if(CPACK_GENERATOR STREQUAL DEB)
    include(${CMAKE_CURRENT_LIST_DIR}/stage-deb.cmake)
elseif(CPACK_GENERATOR MATCHES "^(TGZ|TXZ|TZST|TBZ2)$")
    include(${CMAKE_CURRENT_LIST_DIR}/stage-tarball.cmake)
endif()
