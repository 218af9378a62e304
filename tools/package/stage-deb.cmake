# Works out the package's dependencies, and puts files where Debian has them.

# A program that uses MPI brings its own, so no MPI is required. dpkg-shlibdeps wants a source package around it.
list(FILTER programs EXCLUDE REGEX "-(openmpi|mpich)[^/]*$")
set(source ${CPACK_TOPLEVEL_DIRECTORY}/source)
file(WRITE ${source}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps --warnings=0 -O ${programs} WORKING_DIRECTORY ${source}
    OUTPUT_VARIABLE depends OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${depends}")
foreach(library IN LISTS CPACK_MEMPLACE_LOADED)
    memplace_owner_of(${library} owner)
    if(NOT owner)
        message(FATAL_ERROR "A .deb cannot depend on ${library}, which is not from a package. Use cpack -G TGZ.")
    endif()
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${owner}")
endforeach()
if(CPACK_MEMPLACE_MEMKIND)
    memplace_owner_of(${CPACK_MEMPLACE_MEMKIND} CPACK_DEBIAN_PACKAGE_RECOMMENDS)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich")

file(REMOVE_RECURSE ${tree}/share/modulefiles)  # /usr is on every path already
file(RENAME ${tree}/share/zsh/site-functions ${tree}/share/zsh/vendor-completions)
execute_process(COMMAND gzip -9nr ${tree}/share/man COMMAND_ERROR_IS_FATAL ANY)
