// What the choice of a collective's algorithm depends on: the policy's [collectives] table, and the CPUs' topology.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "policy/collectives/algorithm.h"

namespace memplace::collectives {

inline constexpr int kMaxRanksPerHost = 1024;
inline constexpr int kDefaultDegree = 4;
// About as many small calls as it takes to win back the cost of making a communicator's shared memory.
inline constexpr std::uint64_t kDefaultProbation = 512;

// "Use this algorithm for calls within these bounds."
struct Choice {
    Algorithm algorithm = Algorithm::kLibrary;
    int min_ranks = 0;
    int max_ranks = std::numeric_limits<int>::max();
    std::uint64_t max_bytes = std::numeric_limits<std::uint64_t>::max();

    bool operator==(const Choice&) const = default;
};

// The domains around a CPU, widest first: package, NUMA node, L3 cache, L2 cache. Each is numbered from 1;
// 0 stands for "unknown", or for a rank that may run in several.
using Location = std::array<std::uint16_t, 4>;

// A view of data that the plan holds.
struct Settings {
    int degree = kDefaultDegree;                                         // of trees
    std::uint64_t probation = kDefaultProbation;                         // in calls
    std::array<std::span<const Choice>, kCollectives.size()> choices{};  // the first that fits a call wins
    std::span<const Location> cpus;                                      // by the kernel's CPU number
};

}  // namespace memplace::collectives
