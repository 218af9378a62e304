#include "interposer/collectives/mpi/across_hosts.h"

#include <cstring>
#include <vector>

#include "interposer/collectives/process/link.h"

namespace memplace::collectives {
namespace {

MPI_Datatype byte_type() {
    static const auto type = MPI_BYTE;
    return type;
}

// Hands what the leader got from the other hosts to the ranks of its own.
void spread_from_leader(Communicator& communicator, std::byte* data, std::size_t bytes) {
    Team& team = communicator.team();
    if (team.size() == 1) return;
    Shape shape = communicator.shape();
    shape.spans_hosts = false;
    const Algorithm chosen = choose(link().settings, Collective::kBroadcast, shape, {bytes});
    broadcast(team, chosen == Algorithm::kLibrary ? Algorithm::kPipelined : chosen, data, bytes, 0);
}

}  // namespace

int barrier_across_hosts(Communicator& communicator, Algorithm algorithm) {
    Team& team = communicator.team();
    // A tree can stop half way. With any other algorithm the leader learns of all arrivals from a whole barrier.
    if (algorithm != Algorithm::kTree) barrier(team, algorithm);
    const std::uint64_t number = algorithm == Algorithm::kTree ? arrive(team) : team.begin_barrier();
    const int error = team.rank() == 0 ? mpi.Barrier(communicator.hosts().leaders) : MPI_SUCCESS;
    release(team, number);
    return error;
}

int broadcast_across_hosts(Communicator& communicator, Algorithm algorithm, std::byte* data, std::size_t bytes,
                           int root) {
    Team& team = communicator.team();
    const Hosts& hosts = communicator.hosts();
    const Hosts::Position source = hosts.position_of(root);
    const bool starts_here = source.host == hosts.position_of(communicator.rank()).host;
    if (starts_here) broadcast(team, algorithm, data, bytes, source.local_rank);
    int error = MPI_SUCCESS;
    if (team.rank() == 0) error = mpi.Bcast(data, static_cast<int>(bytes), byte_type(), source.host, hosts.leaders);
    if (!starts_here) broadcast(team, algorithm, data, bytes, 0);
    return error;
}

int reduce_across_hosts(Communicator& communicator, Algorithm algorithm, const std::byte* mine, std::byte* result,
                        std::size_t bytes, const Combiner& combine, const Datatype& type, MPI_Op op, int root) {
    Team& team = communicator.team();
    const Hosts& hosts = communicator.hosts();
    const bool leads = team.rank() == 0;
    const auto count = static_cast<int>(bytes / type.size());
    const Scratch of_host(leads ? bytes : 0);
    reduce(team, algorithm, mine, of_host.data(), bytes, combine, 0);

    int error = MPI_SUCCESS;
    if (root == kAllRanks) {
        if (leads) error = mpi.Allreduce(of_host.data(), result, count, type.handle(), op, hosts.leaders);
        spread_from_leader(communicator, result, bytes);
        return error;
    }
    const Hosts::Position target = hosts.position_of(root);
    const bool relayed = target.host == hosts.position_of(communicator.rank()).host && target.local_rank != 0;
    const bool is_root = root == communicator.rank();
    const Scratch relay(relayed && !is_root ? bytes : 0);
    std::byte* const total = is_root ? result : relay.data();
    if (leads) error = mpi.Reduce(of_host.data(), total, count, type.handle(), op, target.host, hosts.leaders);
    if (relayed) spread_from_leader(communicator, total, bytes);
    return error;
}

int allgather_across_hosts(Communicator& communicator, Algorithm algorithm, const std::byte* mine, std::byte* all,
                           std::size_t bytes) {
    Team& team = communicator.team();
    const Hosts& hosts = communicator.hosts();
    std::vector<int> lengths;
    std::vector<int> offsets;
    int total = 0;
    for (const int ranks : hosts.sizes) {
        offsets.push_back(total);
        total += lengths.emplace_back(ranks * static_cast<int>(bytes));
    }
    const Scratch by_host(static_cast<std::size_t>(total));
    const auto start_of = [&](int host) { return by_host.data() + offsets[static_cast<std::size_t>(host)]; };

    allgather(team, algorithm, mine, start_of(hosts.position_of(communicator.rank()).host), bytes);
    int error = MPI_SUCCESS;
    if (team.rank() == 0) {
        error = mpi.Allgatherv(MPI_IN_PLACE, 0, byte_type(), by_host.data(), lengths.data(), offsets.data(),
                               byte_type(), hosts.leaders);
    }
    spread_from_leader(communicator, by_host.data(), static_cast<std::size_t>(total));
    for (const Hosts::Position& position : hosts.positions) {
        std::memcpy(all, start_of(position.host) + static_cast<std::size_t>(position.local_rank) * bytes, bytes);
        all += bytes;
    }
    return error;
}

}  // namespace memplace::collectives
