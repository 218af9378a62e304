# The parts that a build can do without. Each option is AUTO (use it if it is found), ON (insist on it) or OFF.

set(MEMPLACE_MPI AUTO CACHE STRING "Build the collectives and the tally servers: AUTO, ON or OFF")
set(MEMPLACE_FORTRAN AUTO CACHE STRING "Build the Fortran modules: AUTO, ON or OFF")
set(MEMPLACE_MEMKIND AUTO CACHE STRING "Support pm_directory, through memkind: AUTO, ON or OFF")
set_property(CACHE MEMPLACE_MPI MEMPLACE_FORTRAN MEMPLACE_MEMKIND PROPERTY STRINGS AUTO ON OFF)

# Call it when the search for an option's part has found nothing.
function(memplace_do_without option what)
    string(TOUPPER "${${option}}" choice)
    if(choice AND NOT choice STREQUAL AUTO)
        message(FATAL_ERROR "${option} is ${${option}}, but ${what} was not found. Install it, or set ${option}=OFF.")
    endif()
    message(STATUS "Building without ${what}")
endfunction()

if(MEMPLACE_FORTRAN)
    include(CheckLanguage)
    check_language(Fortran)
    if(NOT CMAKE_Fortran_COMPILER)
        unset(CMAKE_Fortran_COMPILER CACHE)  # so the next configuration searches again
    endif()
else()
    set(CMAKE_Fortran_COMPILER "")  # hides what an earlier configuration has found
endif()
if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
else()
    memplace_do_without(MEMPLACE_FORTRAN "a Fortran compiler")
endif()

if(MEMPLACE_MEMKIND)
    find_path(MEMKIND_INCLUDE_DIR memkind.h)  # the library is loaded at run time, if a plan needs it
else()
    set(MEMKIND_INCLUDE_DIR "")
endif()
if(NOT MEMKIND_INCLUDE_DIR)
    memplace_do_without(MEMPLACE_MEMKIND memkind)
endif()
