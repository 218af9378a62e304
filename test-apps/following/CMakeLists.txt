find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(partitions partitions.cpp)
target_link_libraries(partitions PRIVATE workload-common OpenMP::OpenMP_CXX)
add_executable(changing_table changing_table.cpp)
target_link_libraries(changing_table PRIVATE OpenMP::OpenMP_CXX)
memplace_test_output(partitions changing_table)

memplace_pytest(auto ../tests/test_auto.py)
memplace_pytest(auto-guest ../tests/test_auto_guest.py SLOW SERIAL)
memplace_pytest(following ../tests/test_following.py)
memplace_pytest(following-guest ../tests/test_following_guest.py)
memplace_pytest(following-guest-sweep ../tests/test_following_guest_sweep.py SLOW SERIAL)
memplace_pytest(auto-applications ../tests/test_auto_applications.py SLOW SERIAL)
