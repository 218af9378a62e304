! Diffuses heat along a rod in the style of an older code: the temperatures lie in a COMMON block, the conductivity in a
! module's array, and only a history that is written once is allocated. With an argument it then copies the kernel's
! account of its pages to the file of that name.
module material
  implicit none
  integer, parameter :: cells = 2500000
  real(8) :: conductivity(cells)
end module

subroutine relax()
  use material
  implicit none
  real(8) :: old(cells), new(cells)
  common /rod/ old, new
  integer :: i
  do i = 2, cells - 1
    new(i) = old(i) + conductivity(i) * (old(i - 1) - 2 * old(i) + old(i + 1))
  end do
  old = new
end subroutine

program diffusion
  use material
  implicit none
  real(8) :: old(cells), new(cells)
  common /rod/ old, new
  real(8), allocatable, volatile :: history(:)
  character(4096) :: line
  integer :: step, status

  conductivity = 0.25d0
  old = 1
  old(cells / 2) = 100
  allocate(history(cells))
  history = old
  do step = 1, merge(1, 30, command_argument_count() > 0)
    call relax()
  end do
  print '(2f12.6)', old(cells / 2), history(1)

  if (command_argument_count() == 0) stop
  call get_command_argument(1, line)
  open(10, file='/proc/self/numa_maps', action='read')
  open(11, file=line)
  do
    read(10, '(a)', iostat=status) line
    if (status /= 0) exit
    write(11, '(a)') trim(line)
  end do
end program
