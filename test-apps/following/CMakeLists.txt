find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(partitions partitions.cpp)
target_link_libraries(partitions PRIVATE workload-common OpenMP::OpenMP_CXX)
memplace_test_output(partitions)

memplace_pytest(following ../tests/test_following.py)
memplace_pytest(following-guest ../tests/test_following_guest.py)
memplace_pytest(following-guest-sweep ../tests/test_following_guest_sweep.py SLOW SERIAL)
