// Makes sure that each process of a communicator has our preload. One without it would take the messages by which we
// set up shared memory for those of its own collective.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "interposer/collectives/mpi/communicator.h"
#include "interposer/collectives/process/link.h"

namespace memplace::collectives {
namespace {

std::atomic<bool> has_merged = false;

// False if the time runs out first.
bool completes_within(MPI_Request& request, std::chrono::milliseconds patience) {
    const auto start = std::chrono::steady_clock::now();
    for (int is_done = 0;;) {
        if (mpi.Test(&request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS || is_done != 0) return true;
        const auto waited = std::chrono::steady_clock::now() - start;
        if (waited > patience) return false;
        std::this_thread::sleep_for(waited / 100);  // the other ranks may need this CPU
    }
}

}  // namespace

// MPI_Init makes ranks wait for each other, so all leave it at about the same time, unlike any later call. And a
// nonblocking barrier is never matched with the blocking collectives of a rank that has gone ahead.
void await_all_ranks() {
    using namespace std::chrono_literals;
    static std::atomic<bool> has_met = false;  // a library may make one of its forms of MPI_Init call another
    if (!mpi_is_running() || has_met.exchange(true)) return;
    int rank = 0;
    int size = 0;
    mpi.Comm_rank(mpi.world, &rank);
    mpi.Comm_size(mpi.world, &size);
    MPI_Request request{};
    const std::chrono::milliseconds patience = 5s + size * 10ms;
    if (mpi.Ibarrier(mpi.world, &request) != MPI_SUCCESS || completes_within(request, patience)) return;
    const std::string who = "rank " + std::to_string(rank);
    say(who + " has waited " + std::to_string(patience / 1s) +
        " s for the other ranks to start; was one of them run without --collectives? Every rank needs it");
    if (!completes_within(request, 5min)) abort_job(who + " gives up waiting for a rank without --collectives");
}

void note_merge() {
    has_merged = true;
}

bool spans_jobs(MPI_Comm comm) {
    if (!has_merged) return false;  // the comparison can take time in proportion to the square of the ranks
    int size = 0;
    MPI_Group members{};
    MPI_Group world{};
    mpi.Comm_size(comm, &size);
    mpi.Comm_group(comm, &members);
    mpi.Comm_group(mpi.world, &world);
    std::vector<int> ranks(static_cast<std::size_t>(size));
    std::vector<int> in_world(ranks.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    mpi.Group_translate_ranks(members, size, ranks.data(), world, in_world.data());
    mpi.Group_free(&members);
    mpi.Group_free(&world);
    return std::ranges::count(in_world, MPI_UNDEFINED) != 0;
}

}  // namespace memplace::collectives
