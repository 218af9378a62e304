# Copies into lib/memplace/ all that the command and the preload need but glibc, and states the oldest glibc.
#
# MPI and memkind stay the host's. Both are loaded beside the program's own libraries, where copies of what they depend
# on, such as hwloc, would take the place of the program's.

find_program(patchelf patchelf)
if(NOT patchelf)
    message(FATAL_ERROR "The tarball needs patchelf. Install it, or use cpack -G DEB.")
endif()
function(memplace_patchelf)
    execute_process(COMMAND ${patchelf} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(CMAKE_OBJDUMP ${CPACK_OBJDUMP_EXECUTABLE})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${tree}/bin/memplace LIBRARIES ${CPACK_MEMPLACE_LOADED}
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|dl|m|pthread|rt)\\.so" RESOLVED_DEPENDENCIES_VAR needed
    CONFLICTING_DEPENDENCIES_PREFIX twice)
foreach(name IN LISTS twice_FILENAMES)
    list(GET twice_${name} 0 library)
    list(APPEND needed ${library})
endforeach()

set(notices ${tree}/share/doc/memplace/licences)
file(MAKE_DIRECTORY ${tree}/lib/memplace ${notices})
foreach(library IN LISTS CPACK_MEMPLACE_LOADED needed)
    execute_process(COMMAND ${patchelf} --print-soname ${library}
        OUTPUT_VARIABLE name OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    file(COPY_FILE ${library} ${tree}/lib/memplace/${name})
    memplace_patchelf(--force-rpath --set-rpath $ORIGIN ${tree}/lib/memplace/${name})
    memplace_owner_of(${library} owner)
    if(owner AND EXISTS /usr/share/doc/${owner}/copyright)
        file(INSTALL /usr/share/doc/${owner}/copyright DESTINATION ${notices}/${owner} MESSAGE_NEVER)
    endif()
endforeach()
if(CPACK_MEMPLACE_LICENCES)
    file(COPY ${CPACK_MEMPLACE_LICENCES}/ DESTINATION ${notices})
endif()

# The folders of the build machine go. That shortens a string, and moves nothing in the file.
foreach(program IN LISTS programs)
    execute_process(COMMAND ${patchelf} --print-rpath ${program} OUTPUT_VARIABLE paths)
    if(paths MATCHES "\\$ORIGIN[^:\n]*")
        memplace_patchelf(--force-rpath --set-rpath ${CMAKE_MATCH_0} ${program})
    else()
        memplace_patchelf(--remove-rpath ${program})
    endif()
endforeach()

file(GLOB libraries ${tree}/lib/memplace/*)
foreach(file IN LISTS programs libraries)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "Version References:.*" needed "${headers}") # the preload also defines newer versions
    string(REGEX MATCHALL "GLIBC_[0-9.]+" versions "${needed}")
    list(TRANSFORM versions REPLACE GLIBC_ "")
    foreach(version IN LISTS versions)
        if(version VERSION_GREATER CPACK_MEMPLACE_GLIBC)
            message(FATAL_ERROR "${file} needs glibc ${version}, and this build is for ${CPACK_MEMPLACE_GLIBC}.")
        endif()
    endforeach()
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/templates/README.in ${tree}/README @ONLY)
