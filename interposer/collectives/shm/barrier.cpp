// The barriers of Panigrahi et al., "Optimizing MPI Collectives on Intel MIC Through Effective Use of Cache".
// Except in centralized-1, flags hold the number of the barrier, so that nobody has to clear them.
#include <ranges>

#include "interposer/collectives/shm/algorithms.h"

namespace memplace::collectives {
namespace {

void signal(Flag& flag, std::uint64_t barrier) {
    flag.value.store(barrier, std::memory_order_release);
}

// A byte for each rank, side by side: the rank sets it and rank 0 clears it.
void centralized_1(Team& team) {
    const auto waiting = std::span(team.region(0).waiting).first(static_cast<std::size_t>(team.size()));
    if (team.rank() != 0) {
        std::atomic<bool>& mine = waiting[static_cast<std::size_t>(team.rank())];
        mine.store(true, std::memory_order_release);
        team.wait_until([&] { return !mine.load(std::memory_order_acquire); });
        return;
    }
    for (auto& flag : waiting.subspan(1)) team.wait_until([&] { return flag.load(std::memory_order_acquire); });
    for (auto& flag : waiting.subspan(1)) flag.store(false, std::memory_order_release);
}

// The same with lines of its own for each rank.
void centralized_2(Team& team) {
    const std::uint64_t barrier = team.begin_barrier();
    if (team.rank() != 0) {
        Region& mine = team.region(team.rank());
        signal(mine.arrived, barrier);
        team.wait_for(mine.released.value, barrier);
        return;
    }
    for (int other = 1; other < team.size(); ++other) team.wait_for(team.region(other).arrived.value, barrier);
    for (int other = 1; other < team.size(); ++other) signal(team.region(other).released, barrier);
}

void dissemination(Team& team) {
    const std::uint64_t barrier = team.begin_barrier();
    for (std::size_t round = 0; (1 << round) < team.size(); ++round) {
        signal(team.region((team.rank() + (1 << round)) % team.size()).rounds[round], barrier);
        team.wait_for(team.region(team.rank()).rounds[round].value, barrier);
    }
}

// Not in the paper. Everyone reads everyone's flag, so ranks that take turns on a CPU need only one turn each.
void all_watch_all(Team& team) {
    const std::uint64_t barrier = team.begin_barrier();
    signal(team.region(team.rank()).arrived, barrier);
    for (int other = 0; other < team.size(); ++other) team.wait_for(team.region(other).arrived.value, barrier);
}

std::uint64_t arrive_by(Team& team, const Tree& tree) {
    const std::uint64_t barrier = team.begin_barrier();
    for (const int child : tree.children(team.rank())) team.wait_for(team.region(child).arrived.value, barrier);
    signal(team.region(team.rank()).arrived, barrier);
    return barrier;
}

}  // namespace

std::uint64_t arrive(Team& team) {
    return arrive_by(team, team.trees().by_domain);
}

void release(Team& team, std::uint64_t barrier) {
    if (team.rank() != 0) team.wait_for(team.region(team.rank()).released.value, barrier);
    const std::span<const int> children = team.trees().by_domain.children(team.rank());
    // Farthest first: they have the most left to do.
    for (const int child : std::views::reverse(children)) signal(team.region(child).released, barrier);
}

void barrier(Team& team, Algorithm algorithm) {
    switch (algorithm) {
        case Algorithm::kCentralized1:
            return centralized_1(team);
        case Algorithm::kCentralized2:
            return centralized_2(team);
        case Algorithm::kDissemination:
            return dissemination(team);
        case Algorithm::kFlat:
            return all_watch_all(team);
        case Algorithm::kTournament:
            return release(team, arrive_by(team, team.trees().tournament));
        case Algorithm::kBinomial:
            return release(team, arrive_by(team, team.trees().binomial));
        default:
            return release(team, arrive(team));
    }
}

}  // namespace memplace::collectives
