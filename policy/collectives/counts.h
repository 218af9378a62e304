// Counts, for the summary, how many calls of each collective used each algorithm, and why the others went to the MPI
// library. Any thread may count or read.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "policy/collectives/algorithm.h"

namespace memplace::collectives {

// Why a call went to the MPI library.
enum class Handover : std::uint8_t {
    kChosen,
    kEmpty,
    kIntercommunicator,
    kAloneOnHost,
    kOperation,
    kDatatype,
    kArguments,
    kNoSharedMemory,
    kTooManyCommunicators,
    kProbation,
    kPoliciesDiffer,
    kGpu,
    kTimed,
};

inline constexpr std::array<std::string_view, 13> kHandoverNames = {"chosen",
                                                                    "empty",
                                                                    "intercommunicator",
                                                                    "alone-on-host",
                                                                    "operation",
                                                                    "datatype",
                                                                    "arguments",
                                                                    "no-shared-memory",
                                                                    "too-many-communicators",
                                                                    "probation",
                                                                    "policies-differ",
                                                                    "gpu",
                                                                    "timed"};

struct Counts {
    struct Paths {
        std::array<std::atomic<std::uint64_t>, kAlgorithmCount> by_algorithm{};
        std::array<std::atomic<std::uint64_t>, kHandoverNames.size()> by_handover{};
    };

    std::array<Paths, kCollectives.size()> paths{};

    std::atomic<std::uint64_t>& of(Collective collective, Algorithm algorithm) {
        return paths[index_of(collective)].by_algorithm[static_cast<std::size_t>(algorithm)];
    }
    std::atomic<std::uint64_t>& of(Collective collective, Handover reason) {
        return paths[index_of(collective)].by_handover[static_cast<std::size_t>(reason)];
    }
};

}  // namespace memplace::collectives
