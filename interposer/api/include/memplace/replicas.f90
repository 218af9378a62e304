! Areas and replica sets for Fortran. replicas.h describes each call, and docs/reference/libraries.md is the guide.
!
! Memory comes and goes as type(c_ptr): pass c_loc(array), and give a result its shape with c_f_pointer.
module memplace_replicas
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: memplace_replicas_error
    public :: memplace_area_create, memplace_area_reason, memplace_area_allocate, memplace_area_free
    public :: memplace_area_destroy
    public :: memplace_replicaset_create, memplace_replicaset_init, memplace_replicaset_closest
    public :: memplace_replicaset_copies, memplace_replicaset_reason, memplace_replicaset_destroy

    integer(c_int), parameter, public :: MEMPLACE_REPLICAS_OK = 0, MEMPLACE_REPLICAS_BAD_ARGUMENT = 1, &
        MEMPLACE_REPLICAS_NO_MEMORY = 2
    integer(c_int), parameter, public :: MEMPLACE_BEST_BANDWIDTH = 0, MEMPLACE_BEST_LATENCY = 1

    interface
        type(c_ptr) function memplace_area_allocate(area, size) bind(c)
            import
            type(c_ptr), value :: area
            integer(c_size_t), value :: size
        end function

        integer(c_int) function memplace_area_free(area, block) bind(c)
            import
            type(c_ptr), value :: area, block
        end function

        subroutine memplace_area_destroy(area) bind(c)
            import
            type(c_ptr), value :: area
        end subroutine

        integer(c_int) function memplace_replicaset_create(set, size, criterion) bind(c)
            import
            type(c_ptr), intent(out) :: set
            integer(c_size_t), value :: size
            integer(c_int), value :: criterion
        end function

        integer(c_int) function memplace_replicaset_init(set, data) bind(c)
            import
            type(c_ptr), value :: set, data
        end function

        type(c_ptr) function memplace_replicaset_closest(set) bind(c)
            import
            type(c_ptr), value :: set
        end function

        integer(c_int) function memplace_replicaset_copies(set) bind(c)
            import
            type(c_ptr), value :: set
        end function

        subroutine memplace_replicaset_destroy(set) bind(c)
            import
            type(c_ptr), value :: set
        end subroutine

        integer(c_int) function c_area_create(area, place, nodes) bind(c, name="memplace_area_create")
            import
            type(c_ptr), intent(out) :: area
            character(kind=c_char), intent(in) :: place(*), nodes(*)
        end function

        type(c_ptr) function c_area_reason(area) bind(c, name="memplace_area_reason")
            import
            type(c_ptr), value :: area
        end function

        type(c_ptr) function c_replicaset_reason(set) bind(c, name="memplace_replicaset_reason")
            import
            type(c_ptr), value :: set
        end function

        type(c_ptr) function c_error() bind(c, name="memplace_replicas_error")
            import
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    recursive integer(c_int) function memplace_area_create(area, place, nodes) result(status)
        type(c_ptr), intent(out) :: area
        character(*), intent(in) :: place
        character(*), intent(in), optional :: nodes
        if (present(nodes)) then
            status = c_area_create(area, trim(place) // c_null_char, trim(nodes) // c_null_char)
        else
            status = c_area_create(area, trim(place) // c_null_char, c_null_char)
        end if
    end function

    recursive function memplace_area_reason(area) result(text)
        type(c_ptr), intent(in) :: area
        character(:), allocatable :: text
        call copy_text(c_area_reason(area), text)
    end function

    recursive function memplace_replicaset_reason(set) result(text)
        type(c_ptr), intent(in) :: set
        character(:), allocatable :: text
        call copy_text(c_replicaset_reason(set), text)
    end function

    recursive function memplace_replicas_error() result(text)
        character(:), allocatable :: text
        call copy_text(c_error(), text)
    end function

    recursive subroutine copy_text(from, text)
        type(c_ptr), intent(in) :: from
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(from, letters, [c_strlen(from)])
        allocate (character(size(letters)) :: text)
        if (size(letters) > 0) text = transfer(letters, text)
    end subroutine

end module
