// All that the workloads need of MPI. A build links world_mpi.cpp or world_serial.cpp. Main thread only.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace workload::world {

using Message = std::vector<double>;

void start(int& argc, char**& argv);
void stop();
int rank();
int size();

// Replaces each value with its sum over all ranks. Integers keep the result independent of the order.
void sum(std::span<std::uint64_t> values);
// Sends one message to each rank, and returns the one from each.
std::vector<Message> exchange(std::vector<Message> outgoing);

}  // namespace workload::world
