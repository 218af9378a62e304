! OpenMP threads interpolate in a table on the heap until a file named "stop" appears. They never leave their loop, and
! compare every result with the formula that filled the table.
program interpolate
   use, intrinsic :: iso_fortran_env, only: int64, real64
   use, intrinsic :: iso_c_binding, only: c_int
   implicit none
   interface
      subroutine usleep(microseconds) bind(c)
         import :: c_int
         integer(c_int), value :: microseconds
      end subroutine
   end interface
   integer, parameter :: channels = 8, points = 2**16
   real(real64), allocatable :: table(:, :)
   real(real64) :: sums(channels), expected
   integer(int64) :: random
   integer :: i, point, channel
   logical :: stops

   allocate (table(channels, points))
   do point = 1, points
      table(:, point) = [(real(point + channel, real64), channel=1, channels)]
   end do

   !$omp parallel private(sums, expected, random, i, point, stops)
   random = 1
   do
      sums = 0
      expected = 0
      do i = 1, 20000
         random = mod(random*48271_int64, 2147483647_int64)
         point = int(mod(random, int(points - 1, int64))) + 1
         sums = sums + 0.25_real64*table(:, point) + 0.75_real64*table(:, point + 1)
         expected = expected + channels*(point + 0.75_real64) + channels*(channels + 1)/2
      end do
      if (abs(sum(sums) - expected) > 0) error stop "a wrong sum"
      inquire (file="stop", exist=stops)
      if (stops) exit
      call usleep(1000)
   end do
   !$omp end parallel
   print '(a)', "all sums agree"
end program
