// Runs the algorithms on threads. It is built with ThreadSanitizer, which holds them to the C++ memory model:
// all data here is plain memory, ordered by nothing but the algorithms' own flags.
#include "interposer/collectives/shm/algorithms.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <thread>
#include <vector>

namespace memplace::collectives {
namespace {

class Threads final : public Surroundings {
public:
    explicit Threads(int refusing_rank) : refusing_rank_(refusing_rank) {}

    void idle(unsigned /*turn*/) override { std::this_thread::sleep_for(std::chrono::microseconds(1)); }

    bool read(int rank, const std::byte* theirs, std::byte* ours, std::size_t bytes) override {
        return write(rank, ours, theirs, bytes);
    }

    bool write(int rank, std::byte* theirs, const std::byte* ours, std::size_t bytes) override {
        if (rank != refusing_rank_) std::memcpy(theirs, ours, bytes);
        return rank != refusing_rank_;
    }

private:
    int refusing_rank_;
};

// Only the team of four may stream, since the sanitizer does not see those stores.
// Ranks are dealt out over two packages of two caches each, so trees do not follow rank order.
void run_team(int size, const std::function<void(Team&)>& body, int refusing_rank = kNoRank, bool located = true) {
    std::vector<Location> locations(static_cast<std::size_t>(size));
    for (std::uint16_t rank = 0; located && rank < size; ++rank) {
        locations[rank] = {static_cast<std::uint16_t>(1 + rank % 2), 0, static_cast<std::uint16_t>(1 + rank % 4), 0};
    }
    std::vector<Region> regions(locations.size());
    Threads surroundings(refusing_rank);
    std::vector<std::jthread> threads;
    threads.reserve(locations.size());
    for (int rank = 0; rank < size; ++rank) {
        threads.emplace_back([&, rank] {
            Team team(rank, regions.data(), locations, 2, size == 4, surroundings);
            body(team);
        });
    }
}

using Words = std::vector<std::uint64_t>;

std::byte* bytes_of(Words& words) {
    return reinterpret_cast<std::byte*>(words.data());
}

// Word i is base + slope * i.
Words ramp(std::size_t count, int base, int slope = 1) {
    Words words(count);
    auto next = static_cast<std::uint64_t>(base);
    for (std::uint64_t& word : words) word = std::exchange(next, next + static_cast<std::uint64_t>(slope));
    return words;
}

template <typename Number>
void add(const void* /*context*/, std::byte* out, const std::byte* left, const std::byte* right, std::size_t bytes) {
    EXPECT_NE(out, right);
    for (std::size_t at = 0; at < bytes / sizeof(Number); ++at) {
        reinterpret_cast<Number*>(out)[at] =
            reinterpret_cast<const Number*>(left)[at] + reinterpret_cast<const Number*>(right)[at];
    }
}

void check_call(Team& team, Collective collective, Algorithm algorithm, std::size_t count, int root, bool in_place,
                int salt) {
    const int size = team.size();
    const std::size_t bytes = count * sizeof(std::uint64_t);
    Words mine = ramp(count, salt + team.rank());
    bool right = true;
    if (collective == Collective::kBarrier) {
        barrier(team, algorithm);
    } else if (collective == Collective::kBroadcast) {
        broadcast(team, algorithm, bytes_of(mine), bytes, root);
        right = mine == ramp(count, salt + root);
    } else if (collective == Collective::kAllgather) {
        Words all(count * static_cast<std::size_t>(size));
        std::byte* const own = bytes_of(all) + bytes * static_cast<std::size_t>(team.rank());
        if (in_place) std::memcpy(own, mine.data(), bytes);
        allgather(team, algorithm, in_place ? own : bytes_of(mine), bytes_of(all), bytes);
        for (int rank = 0; rank < size; ++rank) {
            const std::byte* const block = bytes_of(all) + bytes * static_cast<std::size_t>(rank);
            right = right && std::memcmp(block, ramp(count, salt + rank).data(), bytes) == 0;
        }
    } else {
        if (collective == Collective::kAllreduce) root = kAllRanks;
        Words other(count);
        Words& sums = in_place ? mine : other;
        const Combiner sum{add<std::uint64_t>, nullptr, count % 3 == 0 ? 24U : 8U, salt % 2 == 0};
        reduce(team, algorithm, bytes_of(mine), bytes_of(sums), bytes, sum, root);
        const bool due = root == kAllRanks || root == team.rank();
        right = !due || sums == ramp(count, salt * size + size * (size - 1) / 2, size);
    }
    EXPECT_TRUE(right) << name_of(algorithm) << " " << name_of(collective) << " of " << bytes << " bytes, root " << root
                       << ", rank " << team.rank() << " of " << size;
}

std::span<const Algorithm> ours(Collective collective) {
    return algorithms_for(collective).subspan(1);
}

class TeamOf : public testing::TestWithParam<int> {};

TEST_P(TeamOf, NobodyLeavesABarrierBeforeAllHaveEntered) {
    for (const Algorithm algorithm : ours(Collective::kBarrier)) {
        std::vector<int> rounds(static_cast<std::size_t>(GetParam()));
        run_team(GetParam(), [&](Team& team) {
            for (int round = 1; round <= 5; ++round) {
                rounds[static_cast<std::size_t>(team.rank())] = round;
                barrier(team, algorithm);
                EXPECT_EQ(std::ranges::count(rounds, round), team.size()) << name_of(algorithm);
                barrier(team, algorithm);
            }
        });
    }
}

TEST_P(TeamOf, EveryAlgorithmServesEveryRoot) {
    run_team(GetParam(), [](Team& team) {
        int salt = 0;
        for (const Collective collective : kCollectives) {
            for (const Algorithm algorithm : ours(collective)) {
                for (int root = 0; root < team.size(); ++root) {
                    for (const std::size_t count : {7U, 8U, 99U}) {
                        ++salt;
                        check_call(team, collective, algorithm, count, root, salt % 4 < 2, salt);
                    }
                }
            }
        }
    });
}

TEST_P(TeamOf, AnyCallMayFollowAnyOther) {
    run_team(GetParam(), [](Team& team) {
        std::mt19937 random(static_cast<unsigned>(team.size()));
        for (int call = 0; call < 150; ++call) {
            const Collective collective = kCollectives[random() % kCollectives.size()];
            const Algorithm algorithm = ours(collective)[random() % ours(collective).size()];
            const std::size_t count = 1 + random() % (call % 15 == 0 ? 9000 : 20);
            const auto root = static_cast<int>(random() % static_cast<unsigned>(team.size()));
            check_call(team, collective, algorithm, count, root, random() % 2 == 0, call);
        }
    });
}

INSTANTIATE_TEST_SUITE_P(Ranks, TeamOf, testing::Values(1, 2, 3, 4, 5, 6, 7, 8, 9));

TEST(Algorithms, MessagesMayWrapAroundAllBuffers) {
    run_team(3, [](Team& team) {
        for (const Collective collective : kCollectives) {
            for (const Algorithm algorithm : ours(collective)) {
                if (collective == Collective::kBarrier) continue;
                check_call(team, collective, algorithm, (kBuffers + 1) * kBufferBytes / 8 + 3, 1, true, 0);
            }
        }
    });
}

TEST(Algorithms, ARootThatRunsAheadOverwritesNothingUnread) {
    run_team(3, [](Team& team) {
        for (int call = 0; call < 200; ++call) {
            if (team.rank() == 2 && call % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
            check_call(team, Collective::kBroadcast, Algorithm::kPipelined, call < 100 ? 1 : 50, 0, false, call);
        }
    });
}

TEST(Algorithms, ARefusedSingleCopyIsRedoneThroughBuffers) {
    const auto calls = [](Team& team) {
        for (int root = 0; root < team.size(); ++root) {
            check_call(team, Collective::kBroadcast, Algorithm::kSingleCopy, 1000, root, false, root);
            check_call(team, Collective::kAllgather, Algorithm::kSingleCopy, 1000, root, root == 0, root);
        }
    };
    run_team(3, calls, 1);
}

TEST(Algorithms, ARoundedSumIsTheSameOnEveryRankWhereverRanksRun) {
    constexpr int kRanks = 9;
    for (const Algorithm algorithm : ours(Collective::kAllreduce)) {
        std::vector<std::vector<double>> sums;
        for (const bool located : {true, false}) {
            const std::size_t first = sums.size();
            sums.resize(first + kRanks, std::vector<double>(100));
            const auto sum = [&](Team& team) {
                std::vector<double>& terms = sums[first + static_cast<std::size_t>(team.rank())];
                std::mt19937 random(static_cast<unsigned>(team.rank()));
                for (double& term : terms) term = 1 / static_cast<double>(1 + random() % 1000);
                auto* const data = reinterpret_cast<std::byte*>(terms.data());
                reduce(team, algorithm, data, data, terms.size() * 8, {add<double>, nullptr, 8, false}, kAllRanks);
            };
            run_team(kRanks, sum, kNoRank, located);
        }
        EXPECT_EQ(std::ranges::count(sums, sums[0]), 2 * kRanks) << name_of(algorithm);
    }
}

}  // namespace
}  // namespace memplace::collectives
