# What `cpack` makes: a .deb that depends on the system's libraries, and a tarball that brings its own.

set(MEMPLACE_LICENCES "" CACHE PATH "The licences of the tarball's libraries, if they are not Debian's")

execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include features.h -x c /dev/null OUTPUT_VARIABLE macros)
string(REGEX MATCH "__GLIBC_MINOR__ ([0-9]+)" unused "${macros}")
set(CPACK_MEMPLACE_GLIBC 2.${CMAKE_MATCH_1})
set(CPACK_MEMPLACE_MEMKIND ${MEMKIND_LIBRARY})
set(CPACK_MEMPLACE_LICENCES ${MEMPLACE_LICENCES})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/tools/package/stage.cmake)
set(CPACK_PACKAGE_FILE_NAME memplace-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}-glibc${CPACK_MEMPLACE_GLIBC})
set(CPACK_PACKAGE_CONTACT "The memplace project")
set(CPACK_PACKAGE_DESCRIPTION
    "memplace profiles the heap of an unmodified program, advises a policy, and places\n"
    "each object on NUMA nodes, in HBM, DRAM or a slow tier as the policy says.")
list(JOIN CPACK_PACKAGE_DESCRIPTION "" CPACK_PACKAGE_DESCRIPTION)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/tools/package/templates/triggers)

include(CPack)
