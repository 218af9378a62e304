! Two ranks wait until their tables are mapped from files. Then rank 0 writes to those of rank 1, through the Fortran
! binding that is chosen when this is compiled.
program received
    use iso_c_binding
    use BINDING
    implicit none
    interface
        type(c_ptr) function load_table(bytes, seed) bind(c)
            import
            integer(c_size_t), value :: bytes
            integer(c_int64_t), value :: seed
        end function
        subroutine await_file_backed(word) bind(c)
            import
            integer(c_int64_t) :: word
        end subroutine
    end interface
    integer, parameter :: words = 2**19
    integer(c_int64_t), pointer, contiguous :: news(:), by_message(:), by_broadcast(:)
    integer :: rank, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call c_f_pointer(load_table(8_c_size_t*words, 99_c_int64_t), news, [words])
    call c_f_pointer(load_table(8_c_size_t*words, 1_c_int64_t), by_message, [words])
    call c_f_pointer(load_table(8_c_size_t*words, 2_c_int64_t), by_broadcast, [words])
    call await_file_backed(by_message(words))
    call await_file_backed(by_broadcast(words))

    if (rank == 0) then
        call MPI_Send(news, words, MPI_INTEGER8, 1, 0, MPI_COMM_WORLD, error)
        call MPI_Bcast(news, words, MPI_INTEGER8, 0, MPI_COMM_WORLD, error)
    else
        call MPI_Recv(by_message, words, MPI_INTEGER8, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call MPI_Bcast(by_broadcast, words, MPI_INTEGER8, 0, MPI_COMM_WORLD, error)
        call await_file_backed(by_message(words))
        call await_file_backed(by_broadcast(words))
        if (all(by_message == news) .and. all(by_broadcast == news)) print '(a)', 'all arrived'
    end if
    call MPI_Finalize(error)
end program
