#include "interposer/collectives/mpi/communicator.h"

#include <sched.h>

#include <atomic>
#include <cstdint>

#include "interposer/collectives/process/link.h"
#include "interposer/collectives/shm/cpu.h"

namespace memplace::collectives {
namespace {

// Bounds a process's shared memory, and how many of the library's few communicators we take for leaders.
constexpr int kMostTeams = 256;
std::atomic<int> live_teams = 0;

// How many teams in a row were freed before they had paid for their set-up.
std::atomic<int> wasted_set_ups = 0;

// Once one communicator has shown that the host is crowded, waits yield on the smaller ones too.
std::atomic<bool> host_is_crowded = false;

// Replaces each field, an int64_t, by its largest value on any rank.
template <typename Fields>
void take_largest(Fields& fields, MPI_Comm comm) {
    constexpr int kCount = sizeof(Fields) / 8;
    static const auto type = MPI_INT64_T;
    static const auto largest = MPI_MAX;
    mpi.Allreduce(MPI_IN_PLACE, &fields, kCount, type, largest, comm);
}

// Where a program makes communicators for a few calls each, a new one must first show that it lasts. Returns for how
// many calls. Not among threads: their timing would decide the path, and so the rounding of a sum.
std::uint64_t agree_on_probation(MPI_Comm comm) {
    constexpr int kToleratedWaste = 16;
    const bool wary = wasted_set_ups >= kToleratedWaste && !calls_may_overlap();
    auto calls = static_cast<std::int64_t>(wary ? link().settings.probation : 0);
    take_largest(calls, comm);
    return static_cast<std::uint64_t>(calls);
}

std::optional<Handover> find_objection(MPI_Comm comm) {
    const auto policy = static_cast<std::int64_t>(fingerprint(link().settings));
    struct {
        std::int64_t policy, inverted_policy, gpu, teams;
    } worst = {policy, ~policy, has_gpu_driver(), live_teams.load()};
    take_largest(worst, comm);
    if (worst.policy != ~worst.inverted_policy) return Handover::kPoliciesDiffer;
    if (worst.gpu != 0) return Handover::kGpu;
    if (worst.teams >= kMostTeams) return Handover::kTooManyCommunicators;
    return std::nullopt;
}

// For the reasons that a user would not expect, once in each process that leads a communicator.
void explain(Handover reason) {
    static std::atomic<bool> said = false;
    const char* cause = nullptr;
    if (reason == Handover::kPoliciesDiffer) cause = "the ranks' policies differ in [collectives]";
    if (reason == Handover::kGpu) cause = "a GPU driver is loaded, so buffers may be in device memory";
    if (reason == Handover::kNoSharedMemory) cause = "the ranks of a host cannot share memory";
    if (cause != nullptr && !said.exchange(true)) say(std::string(cause) + "; the MPI library runs the collectives");
}

}  // namespace

void Communicator::attempt_set_up() {
    handover_ = set_up();
    if (!handover_) {
        ++live_teams;
        return;
    }
    segment_.reset();
    int world_rank = 0;
    mpi.Comm_rank(mpi.world, &world_rank);
    if (world_rank == 0) explain(*handover_);
}

Communicator::~Communicator() {
    if (team_) {
        --live_teams;
        wasted_set_ups = calls_ < link().settings.probation ? wasted_set_ups + 1 : 0;
    }
    if (hosts_ && hosts_->leaders != mpi.null_comm) mpi.Comm_free(&hosts_->leaders);
}

std::optional<Handover> Communicator::set_up() {
    int inter = 0;
    mpi.Comm_test_inter(comm_, &inter);
    if (inter != 0) return Handover::kIntercommunicator;
    mpi.Comm_rank(comm_, &rank_);
    mpi.Comm_size(comm_, &size_);
    if (size_ == 1) return Handover::kAloneOnHost;
    if (spans_jobs(comm_)) return Handover::kIntercommunicator;
    if (calls_ == 1 && comm_ != mpi.world) {
        next_attempt_ = agree_on_probation(comm_);
        if (next_attempt_ != 0) return Handover::kProbation;
    }
    if (const auto objection = find_objection(comm_)) return objection;

    static const auto no_info = MPI_INFO_NULL;
    MPI_Comm host = mpi.null_comm;
    if (mpi.Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, no_info, &host) != MPI_SUCCESS) {
        return Handover::kTooManyCommunicators;
    }
    const std::optional<Handover> handover = share_memory(host);
    mpi.Comm_free(&host);
    return handover;
}

std::optional<Handover> Communicator::share_memory(MPI_Comm host) {
    int local_rank = 0;
    int local_size = 0;
    mpi.Comm_rank(host, &local_rank);
    mpi.Comm_size(host, &local_size);
    const auto member = static_cast<std::size_t>(local_rank);
    const auto members = static_cast<std::size_t>(local_size);

    struct Introduction {
        Peer peer;
        Location location;  // by its own account, since its cgroup may hide its CPUs from the others
        int rank;
        Segment::Ticket ticket;
    } mine{.rank = rank_};
    mine.peer.describe_self();
    mine.location = mine.peer.location(link().settings);
    Segment& segment = segment_.emplace();
    if (local_rank == 0 && local_size <= kMaxRanksPerHost) {
        mine.ticket = segment.create(members * sizeof(Region), alignof(Region), mine.peer.nonce);
    }
    static const auto byte = MPI_BYTE;
    std::vector<Introduction> all(members);
    mpi.Allgather(&mine, sizeof mine, byte, all.data(), sizeof mine, byte, host);
    if (local_rank != 0) segment.join(all[0].ticket, members * sizeof(Region), alignof(Region));
    auto* const regions = reinterpret_cast<Region*>(segment.data());
    if (regions != nullptr) {
        segment.keep_local(member * sizeof(Region), sizeof(Region));
        // Where the kernel refuses that, the first touch still places the flags.
        regions[member].finished.value.store(0, std::memory_order_relaxed);
    }

    std::vector<Peer> peers;
    std::vector<Location> locations;
    for (const Introduction& other : all) {
        peers.push_back(other.peer);
        pids_.push_back(other.peer.pid);
        locations.push_back(other.location);
    }
    const bool crowded = more_peers_than_cpus(peers);
    if (crowded) host_is_crowded = true;

    struct {
        std::int64_t unmapped, unreachable, crowded, ranks;
    } worst = {regions == nullptr, !peers[(member + 1) % members].reachable_from(mine.peer), crowded, local_size};
    take_largest(worst, comm_);
    segment.close_door();
    if (worst.ranks == 1) return Handover::kAloneOnHost;
    if (worst.unmapped != 0) return Handover::kNoSharedMemory;

    shape_ = {.ranks = static_cast<int>(worst.ranks),
              .spans_hosts = local_size != size_,
              .crowded = worst.crowded != 0,
              .single_copy = worst.unreachable == 0,
              .library_yields = kYieldsWhenCrowded,
              .library_streams = kStreamsGaps};
    team_.emplace(local_rank, regions, locations, link().settings.degree, !crowded, static_cast<Surroundings&>(*this));
    if (shape_.spans_hosts) map_hosts(all[0].rank);
    return std::nullopt;
}

void Communicator::map_hosts(int leader) {
    Hosts& hosts = hosts_.emplace();
    if (mpi.Comm_split(comm_, leader == rank_ ? 0 : MPI_UNDEFINED, rank_, &hosts.leaders) != MPI_SUCCESS) {
        abort_job("the MPI library cannot make a communicator of the hosts' leaders");
    }
    static const auto integer = MPI_INT;
    std::vector<int> leaders(static_cast<std::size_t>(size_));
    mpi.Allgather(&leader, 1, integer, leaders.data(), 1, integer, comm_);
    for (int rank = 0; rank < size_; ++rank) {
        const int its_leader = leaders[static_cast<std::size_t>(rank)];
        if (its_leader == rank) hosts.sizes.push_back(0);
        const int host =
            its_leader == rank ? static_cast<int>(hosts.sizes.size()) - 1 : hosts.position_of(its_leader).host;
        hosts.positions.push_back({host, hosts.sizes[static_cast<std::size_t>(host)]++});
    }
}

// Lets the library move the program's pending messages, by probing for a message from this rank to itself.
// A probe that finds one may do nothing else, and in MPICH so does any probe on a communicator of one rank.
void Communicator::make_progress() {
    constexpr int kTags = 32768;
    int found = 0;
    mpi.Iprobe(rank_, probed_tag_, comm_, &found, MPI_STATUS_IGNORE);
    if (found != 0) probed_tag_ = (probed_tag_ + 1) % kTags;
}

// A short wait only spins. A longer one keeps the library going, since the rank that we wait for may be waiting
// for a message of ours. A long one yields, in case that rank needs our CPU.
void Communicator::idle(unsigned turn) {
    constexpr unsigned kShortWait = 64;
    constexpr unsigned kLongWait = 512;
    constexpr unsigned kTurnsPerProgress = 4;
    constexpr unsigned kTurnsPerYield = 64;
    const bool crowded = host_is_crowded.load(std::memory_order_relaxed);
    if (turn % kTurnsPerProgress == kTurnsPerProgress - 1 && (crowded || turn >= kShortWait)) {
        make_progress();
    } else if (crowded || (turn >= kLongWait && turn % kTurnsPerYield == 0)) {
        sched_yield();
    } else {
        relax();
    }
}

bool Communicator::read(int rank, const std::byte* theirs, std::byte* ours, std::size_t bytes) {
    return read_process(pids_[static_cast<std::size_t>(rank)], theirs, ours, bytes);
}

bool Communicator::write(int rank, std::byte* theirs, const std::byte* ours, std::size_t bytes) {
    return write_process(pids_[static_cast<std::size_t>(rank)], theirs, ours, bytes);
}

}  // namespace memplace::collectives
