! The Fortran module at work: a histogram of a fixed sequence, with the last rank as its server.
! It leaves histogram.npy, and carries on from histogram.checkpoint if that exists.
program histogram
    use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
    use mpi
    use memplace_tally
    implicit none

    integer, parameter :: bins = 4, events = 12
    type(memplace_tally_handle) :: tally
    integer :: ranks, compute, ierror

    call MPI_Init(ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    call check(memplace_tally_create(MPI_COMM_WORLD, memplace_tally_options(bins=bins, servers=min(1, ranks - 1)), &
                                     tally, compute))
    if (compute == MPI_COMM_NULL) then
        call check(memplace_tally_serve(tally))
    else
        call simulate()
    end if
    call check(memplace_tally_destroy(tally))
    call MPI_Finalize(ierror)

contains

    subroutine simulate()
        integer :: rank, peers, step, event, bin
        real(real64) :: weight, mean(bins), standard_error(bins)
        logical :: resumes

        call MPI_Comm_rank(compute, rank, ierror)
        call MPI_Comm_size(compute, peers, ierror)
        inquire (file="histogram.checkpoint", exist=resumes)
        if (resumes) call check(memplace_tally_resume(tally, "histogram.checkpoint"))

        do step = 1, 3
            weight = real(memplace_tally_batches(tally) + 1, real64)
            call check(memplace_tally_begin_batch(tally))
            do event = rank, events - 1, peers
                call check(memplace_tally_score(tally, int(mod(event, bins - 1), int64), [weight, 2 * weight]))
            end do
            call check(memplace_tally_end_batch(tally))
        end do
        call check(memplace_tally_checkpoint(tally, "histogram.checkpoint"))
        call check(memplace_tally_write(tally, "histogram.npy"))

        if (rank == 0) then
            call check(memplace_tally_read(tally, 0_int64, mean, standard_error))
            print "(i3, 2f10.4)", (bin - 1, mean(bin), standard_error(bin), bin=1, bins)
        end if
    end subroutine

    subroutine check(status)
        integer, intent(in) :: status
        if (status == MEMPLACE_TALLY_OK) return
        write (error_unit, "(2a)") "histogram: ", memplace_tally_error()
        flush (error_unit)
        call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
    end subroutine

end program
