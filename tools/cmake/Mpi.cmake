# Finds Open MPI and MPICH side by side, which FindMPI cannot. Both are optional.
#
# MEMPLACE_MPI_FLAVOURS lists those found ("openmpi", "mpich"). Each has a target mpi::<flavour>
# for C and C++, mpi::<flavour>-headers for code that must not link it, its launcher in
# MEMPLACE_MPIEXEC_<flavour> and its Fortran compiler in MEMPLACE_MPIFORT_<flavour>.

set(MEMPLACE_MPI_FLAVOURS "")

function(memplace_find_mpi flavour package)
    pkg_check_modules(MPI_${flavour} QUIET IMPORTED_TARGET GLOBAL ${package})
    if(NOT MPI_${flavour}_FOUND)
        message(STATUS "MPI: building without ${flavour}")
        return()
    endif()
    add_library(mpi::${flavour}-headers INTERFACE IMPORTED GLOBAL)
    target_include_directories(mpi::${flavour}-headers INTERFACE ${MPI_${flavour}_INCLUDE_DIRS})
    target_compile_definitions(mpi::${flavour}-headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    add_library(mpi::${flavour} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(mpi::${flavour} INTERFACE mpi::${flavour}-headers ${MPI_${flavour}_LINK_LIBRARIES})
    find_program(MEMPLACE_MPIFORT_${flavour} NAMES mpifort.${flavour} mpifort HINTS ${MPI_${flavour}_PREFIX}/bin)
    find_program(MEMPLACE_MPIEXEC_${flavour} NAMES mpiexec.${flavour} mpiexec HINTS ${MPI_${flavour}_PREFIX}/bin)
    set(MEMPLACE_MPI_FLAVOURS ${MEMPLACE_MPI_FLAVOURS} ${flavour} PARENT_SCOPE)
endfunction()

memplace_find_mpi(openmpi ompi-c)
memplace_find_mpi(mpich mpich)
