! Calls each collective through one Fortran binding, chosen when it is compiled. The calls match those of
! "situations each", so ranks of both programs can run as one job.
program bindings
#if defined(BINDING_mpi_f08)
    use mpi_f08
#elif defined(BINDING_mpi)
    use mpi
#endif
    implicit none
#if defined(BINDING_mpif_h)
    include 'mpif.h'
#endif
    integer :: rank, ranks, error, i
    integer :: value(1), total(1)
    integer, allocatable :: everyone(:)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    allocate (everyone(ranks))

    call MPI_Barrier(MPI_COMM_WORLD, error)
    call expect(error == MPI_SUCCESS)

    value = rank + 1
    call MPI_Bcast(value, 1, MPI_INTEGER, ranks - 1, MPI_COMM_WORLD, error)
    call expect(value(1) == ranks)

    call MPI_Reduce(value, total, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, error)
    call expect(rank /= 0 .or. total(1) == ranks*ranks)

    total = 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call expect(total(1) == ranks)

    everyone = -1
    everyone(rank + 1) = rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, everyone, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
    call expect(all(everyone == [(i, i=0, ranks - 1)]))

    call MPI_Finalize(error)

contains

    subroutine expect(holds)
        logical, intent(in) :: holds
        if (.not. holds) call MPI_Abort(MPI_COMM_WORLD, 1, error)
    end subroutine

end program
