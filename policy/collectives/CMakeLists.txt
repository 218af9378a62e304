add_library(memplace-policy-collectives STATIC algorithm.cpp choose.cpp tree.cpp)

memplace_unit_test(collectives-policy-test SOURCES collectives_test.cpp LIBRARIES memplace-policy-collectives)
