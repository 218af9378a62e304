// What memplace keeps for one MPI communicator: its shared memory on this host, and the way to the other hosts.
#pragma once

#include <sys/types.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "interposer/collectives/mpi/library.h"
#include "interposer/collectives/process/peer.h"
#include "interposer/collectives/process/segment.h"
#include "interposer/collectives/shm/team.h"
#include "policy/collectives/choose.h"
#include "policy/collectives/counts.h"
#include "policy/collectives/race.h"

namespace memplace::collectives {

// How the ranks of a communicator lie on its hosts. Hosts are numbered in the order of their leaders, the lowest ranks.
struct Hosts {
    struct Position {
        int host;
        int local_rank;
    };

    MPI_Comm leaders;                 // null on other ranks
    std::vector<Position> positions;  // by rank
    std::vector<int> sizes;           // by host

    const Position& position_of(int rank) const { return positions[static_cast<std::size_t>(rank)]; }
};

class Communicator final : private Surroundings {
public:
    explicit Communicator(MPI_Comm comm) : comm_(comm) {}
    Communicator(const Communicator&) = delete;
    Communicator& operator=(const Communicator&) = delete;
    ~Communicator();

    // Starts every collective call, and may communicate. All ranks get the same answer: a reason to leave the call to
    // the library, or nothing, and then the members below are valid.
    std::optional<Handover> begin_call() {
        if (calls_++ == next_attempt_) attempt_set_up();
        return handover_;
    }

    int rank() const { return rank_; }
    int size() const { return size_; }
    const Shape& shape() const { return shape_; }
    Team& team() { return *team_; }
    const Hosts& hosts() const { return *hosts_; }  // if the shape spans hosts
    Race& race_for(Collective collective, std::uint64_t bytes) {
        return races_[collective == Collective::kAllgather ? 1 : 0][std::min<std::size_t>(std::bit_width(bytes), 31)];
    }

private:
    void attempt_set_up();
    std::optional<Handover> set_up();
    std::optional<Handover> share_memory(MPI_Comm host);
    void map_hosts(int leader);

    void make_progress();
    void idle(unsigned turn) override;
    bool read(int rank, const std::byte* theirs, std::byte* ours, std::size_t bytes) override;
    bool write(int rank, std::byte* theirs, const std::byte* ours, std::size_t bytes) override;

    MPI_Comm comm_;
    std::uint64_t calls_ = 0;
    std::uint64_t next_attempt_ = 0;
    int rank_ = 0;
    int size_ = 0;
    int probed_tag_ = 0;
    Shape shape_;
    std::optional<Segment> segment_;
    std::vector<pid_t> pids_;
    std::optional<Team> team_;
    std::optional<Hosts> hosts_;
    std::optional<Handover> handover_;
    std::array<std::array<Race, 32>, 2> races_;  // of allreduce and allgather, by the order of the size
};

// Whether it holds a process from outside MPI_COMM_WORLD, of which we know nothing. All its ranks get the same answer,
// without a message.
bool spans_jobs(MPI_Comm comm);

// The state is made in the first collective. Null if the handle is null or being freed, or if MPI is not running.
Communicator* find_communicator(MPI_Comm comm);

}  // namespace memplace::collectives
