#include <mpi.h>

#include "test-apps/workloads/common/world.h"

namespace workload::world {

void start(int& argc, char**& argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
}

void stop() {
    MPI_Finalize();
}

int rank() {
    int value = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &value);
    return value;
}

int size() {
    int value = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &value);
    return value;
}

void sum(std::span<std::uint64_t> values) {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
}

std::vector<Message> exchange(std::vector<Message> outgoing) {
    const std::size_t ranks = outgoing.size();
    std::vector<int> sent(ranks), received(ranks);
    for (std::size_t peer = 0; peer < ranks; ++peer) sent[peer] = static_cast<int>(outgoing[peer].size());
    MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, MPI_COMM_WORLD);

    std::vector<Message> incoming(ranks);
    std::vector<MPI_Request> requests(2 * ranks);
    for (std::size_t peer = 0; peer < ranks; ++peer) {
        const int other = static_cast<int>(peer);
        incoming[peer].resize(static_cast<std::size_t>(received[peer]));
        MPI_Irecv(incoming[peer].data(), received[peer], MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[2 * peer]);
        MPI_Isend(outgoing[peer].data(), sent[peer], MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[2 * peer + 1]);
    }
    std::vector<MPI_Status> statuses(requests.size());
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
    return incoming;
}

}  // namespace workload::world
