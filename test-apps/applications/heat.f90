! The 3D heat equation. Its work arrays are allocated and freed in every step.
program heat
  implicit none
  integer, parameter :: n = 180
  real(8), allocatable :: u(:,:,:)
  integer :: it

  allocate(u(n,n,n))
  call random_init(repeatable=.true., image_distinct=.false.)
  call random_number(u)
  do it = 1, 24
    call step(u)
  end do
  print *, sum(u)
contains
  subroutine step(u)
    real(8), intent(inout) :: u(:,:,:)
    real(8), allocatable :: fx(:,:,:), fy(:,:,:), fz(:,:,:)

    allocate(fx(n-1,n,n), fy(n,n-1,n), fz(n,n,n-1))
    fx = u(2:,:,:) - u(:n-1,:,:)
    fy = u(:,2:,:) - u(:,:n-1,:)
    fz = u(:,:,2:) - u(:,:,:n-1)
    u(2:n-1,2:n-1,2:n-1) = u(2:n-1,2:n-1,2:n-1) + 0.1d0 * ( &
        fx(2:,2:n-1,2:n-1) - fx(:n-2,2:n-1,2:n-1) &
      + fy(2:n-1,2:,2:n-1) - fy(2:n-1,:n-2,2:n-1) &
      + fz(2:n-1,2:n-1,2:) - fz(2:n-1,2:n-1,:n-2))
  end subroutine
end program
