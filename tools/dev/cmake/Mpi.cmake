# Finds Open MPI and MPICH side by side, which FindMPI cannot. Both are optional.
#
# MEMPLACE_MPI_FLAVOURS lists those found ("openmpi", "mpich"). Each has a target mpi::<flavour>
# for C and C++, mpi::<flavour>-headers for code that must not link it, its launcher in
# MEMPLACE_MPIEXEC_<flavour> and its Fortran compiler in MEMPLACE_MPIFORT_<flavour>.

set(MEMPLACE_MPI_FLAVOURS "")

function(memplace_add_mpi flavour prefix includes libraries)
    add_library(mpi::${flavour}-headers INTERFACE IMPORTED GLOBAL)
    target_include_directories(mpi::${flavour}-headers INTERFACE ${includes})
    target_compile_definitions(mpi::${flavour}-headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    add_library(mpi::${flavour} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(mpi::${flavour} INTERFACE mpi::${flavour}-headers ${libraries})
    find_program(MEMPLACE_MPIFORT_${flavour} NAMES mpifort.${flavour} mpifort HINTS ${prefix}/bin)
    find_program(MEMPLACE_MPIEXEC_${flavour} NAMES mpiexec.${flavour} mpiexec HINTS ${prefix}/bin)
    set(MEMPLACE_MPI_FLAVOURS ${MEMPLACE_MPI_FLAVOURS} ${flavour} PARENT_SCOPE)
endfunction()

macro(memplace_find_mpi_package flavour package)
    pkg_check_modules(MPI_${flavour} QUIET IMPORTED_TARGET GLOBAL ${package})
    if(MPI_${flavour}_FOUND)
        memplace_add_mpi(${flavour} "${MPI_${flavour}_PREFIX}" "${MPI_${flavour}_INCLUDE_DIRS}"
            "${MPI_${flavour}_LINK_LIBRARIES}")
    endif()
endmacro()

# A cluster's MPI may have no pkg-config file, or be a relative of MPICH under another name.
macro(memplace_find_mpi_compiler)
    find_package(MPI QUIET COMPONENTS C)
    if(MPI_C_FOUND)
        include(CheckSymbolExists)
        set(CMAKE_REQUIRED_INCLUDES ${MPI_C_INCLUDE_DIRS})
        check_symbol_exists(OPEN_MPI mpi.h MEMPLACE_MPI_IS_openmpi)
        check_symbol_exists(MPICH_VERSION mpi.h MEMPLACE_MPI_IS_mpich)
        unset(CMAKE_REQUIRED_INCLUDES)
        foreach(flavour openmpi mpich)
            if(MEMPLACE_MPI_IS_${flavour})
                memplace_add_mpi(${flavour} "${MPI_C_HEADER_DIR}/.." "${MPI_C_INCLUDE_DIRS}" "${MPI_C_LIBRARIES}")
            endif()
        endforeach()
    endif()
endmacro()

if(MEMPLACE_MPI AND NOT MPI_C_COMPILER)
    memplace_find_mpi_package(openmpi ompi-c)
    memplace_find_mpi_package(mpich mpich)
endif()
if(MEMPLACE_MPI AND NOT MEMPLACE_MPI_FLAVOURS)
    memplace_find_mpi_compiler()
endif()
if(NOT MEMPLACE_MPI_FLAVOURS)
    memplace_do_without(MEMPLACE_MPI "Open MPI or MPICH")
endif()
