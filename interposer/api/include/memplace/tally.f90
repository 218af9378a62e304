! Tally servers for Fortran. tally.h describes each call, and docs/guides/tallies.md is the guide.
!
! Bins are numbered from 0, as in C, in error messages and in NumPy. Communicators are integer handles: with mpi_f08,
! pass comm%MPI_VAL. The module uses no MPI module itself, so one build of it serves every MPI library.
module memplace_tally
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: memplace_tally_create, memplace_tally_serve, memplace_tally_destroy, memplace_tally_error
    public :: memplace_tally_begin_batch, memplace_tally_score, memplace_tally_end_batch, memplace_tally_batches
    public :: memplace_tally_read, memplace_tally_write, memplace_tally_checkpoint, memplace_tally_resume

    integer, parameter, public :: MEMPLACE_TALLY_OK = 0, MEMPLACE_TALLY_BAD_ARGUMENT = 1, &
        MEMPLACE_TALLY_OUT_OF_RANGE = 2, MEMPLACE_TALLY_NOT_FINITE = 3, MEMPLACE_TALLY_OUT_OF_ORDER = 4, &
        MEMPLACE_TALLY_TOO_LARGE = 5, MEMPLACE_TALLY_FILE_ERROR = 6, MEMPLACE_TALLY_THREAD_LEVEL = 7
    integer, parameter, public :: MEMPLACE_TALLY_PACKED = 0, MEMPLACE_TALLY_NONBLOCKING = 1, MEMPLACE_TALLY_BLOCKING = 2

    type, public :: memplace_tally_handle
        private
        type(c_ptr) :: tally = c_null_ptr
    end type

    type, bind(c), public :: memplace_tally_options
        integer(c_int64_t) :: bins = 0
        integer(c_int32_t) :: servers = 0
        integer(c_int32_t) :: mode = MEMPLACE_TALLY_PACKED
        integer(c_int32_t) :: message_bytes = 0
        integer(c_int32_t) :: in_flight = 0
        integer(c_int64_t) :: host_memory = 0
    end type

    abstract interface
        integer(c_int) function plain_call(tally) bind(c)
            import
            type(c_ptr), value :: tally
        end function

        integer(c_int) function file_call(tally, path) bind(c)
            import
            type(c_ptr), value :: tally
            character(kind=c_char), intent(in) :: path(*)
        end function
    end interface

    procedure(plain_call), bind(c, name="memplace_tally_serve") :: c_serve
    procedure(plain_call), bind(c, name="memplace_tally_begin_batch") :: c_begin_batch
    procedure(plain_call), bind(c, name="memplace_tally_end_batch") :: c_end_batch
    procedure(plain_call), bind(c, name="memplace_tally_destroy") :: c_destroy
    procedure(file_call), bind(c, name="memplace_tally_write") :: c_write
    procedure(file_call), bind(c, name="memplace_tally_checkpoint") :: c_checkpoint
    procedure(file_call), bind(c, name="memplace_tally_resume") :: c_resume

    interface
        integer(c_int) function c_create(comm, options, tally, compute) bind(c, name="memplace_tally_create_fortran")
            import
            integer(c_int), value :: comm
            type(memplace_tally_options), intent(in) :: options
            type(c_ptr), intent(out) :: tally
            integer(c_int), intent(out) :: compute
        end function

        integer(c_int) function c_score(tally, first, count, scores) bind(c, name="memplace_tally_score")
            import
            type(c_ptr), value :: tally
            integer(c_int64_t), value :: first, count
            real(c_double), intent(in) :: scores(*)
        end function

        integer(c_int64_t) function c_batches(tally) bind(c, name="memplace_tally_batches")
            import
            type(c_ptr), value :: tally
        end function

        integer(c_int) function c_read(tally, first, count, mean, standard_error) bind(c, name="memplace_tally_read")
            import
            type(c_ptr), value :: tally
            integer(c_int64_t), value :: first, count
            real(c_double), intent(out), optional :: mean(*), standard_error(*)
        end function

        type(c_ptr) function c_error() bind(c, name="memplace_tally_error")
            import
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    integer function memplace_tally_create(comm, options, handle, compute) result(status)
        integer, intent(in) :: comm
        type(memplace_tally_options), intent(in) :: options
        type(memplace_tally_handle), intent(out) :: handle
        integer, intent(out) :: compute
        integer(c_int) :: c_compute
        status = c_create(int(comm, c_int), options, handle%tally, c_compute)
        compute = c_compute
    end function

    integer function memplace_tally_serve(handle) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        status = c_serve(handle%tally)
    end function

    integer function memplace_tally_begin_batch(handle) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        status = c_begin_batch(handle%tally)
    end function

    recursive integer function memplace_tally_score(handle, first, scores) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        integer(c_int64_t), intent(in) :: first
        real(c_double), intent(in), contiguous :: scores(:)
        status = c_score(handle%tally, first, size(scores, kind=c_int64_t), scores)
    end function

    integer function memplace_tally_end_batch(handle) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        status = c_end_batch(handle%tally)
    end function

    recursive integer(c_int64_t) function memplace_tally_batches(handle) result(batches)
        type(memplace_tally_handle), intent(in) :: handle
        batches = c_batches(handle%tally)
    end function

    ! Reads as many bins as `mean` holds.
    recursive integer function memplace_tally_read(handle, first, mean, standard_error) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        integer(c_int64_t), intent(in) :: first
        real(c_double), intent(out), contiguous :: mean(:)
        real(c_double), intent(out), optional :: standard_error(size(mean, kind=c_int64_t))
        status = c_read(handle%tally, first, size(mean, kind=c_int64_t), mean, standard_error)
    end function

    integer function memplace_tally_write(handle, path) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        character(*), intent(in) :: path
        status = c_write(handle%tally, trim(path) // c_null_char)
    end function

    integer function memplace_tally_checkpoint(handle, path) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        character(*), intent(in) :: path
        status = c_checkpoint(handle%tally, trim(path) // c_null_char)
    end function

    integer function memplace_tally_resume(handle, path) result(status)
        type(memplace_tally_handle), intent(in) :: handle
        character(*), intent(in) :: path
        status = c_resume(handle%tally, trim(path) // c_null_char)
    end function

    integer function memplace_tally_destroy(handle) result(status)
        type(memplace_tally_handle), intent(inout) :: handle
        status = c_destroy(handle%tally)
        handle%tally = c_null_ptr
    end function

    recursive function memplace_tally_error() result(message)
        character(:), allocatable :: message
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(c_error(), letters, [c_strlen(c_error())])
        allocate (character(size(letters)) :: message)
        message = transfer(letters, message)
    end function

end module
