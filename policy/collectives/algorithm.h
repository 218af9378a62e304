// The collectives that memplace speeds up, the algorithms for each, and their names in policies and summaries.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace memplace::collectives {

enum class Collective : std::uint8_t { kBarrier, kBroadcast, kReduce, kAllreduce, kAllgather };

inline constexpr std::array kCollectives = {Collective::kBarrier, Collective::kBroadcast, Collective::kReduce,
                                            Collective::kAllreduce, Collective::kAllgather};

// Its place in kCollectives.
constexpr std::size_t index_of(Collective collective) {
    return static_cast<std::size_t>(collective);
}

enum class Algorithm : std::uint8_t {
    kLibrary,  // the MPI library's own
    kCentralized1,
    kCentralized2,
    kDissemination,
    kTournament,
    kBinomial,
    kTree,
    kCentralized,
    kDoubleBuffered,
    kPipelined,
    kSingleCopy,
    kFlat,
    kPartitioned,
};
inline constexpr std::size_t kAlgorithmCount = static_cast<std::size_t>(Algorithm::kPartitioned) + 1;

// The algorithms that carry out `collective`, the library's first.
std::span<const Algorithm> algorithms_for(Collective collective);

std::string_view name_of(Collective collective);
std::string_view name_of(Algorithm algorithm);

std::optional<Algorithm> find_algorithm(Collective collective, std::string_view name);

}  // namespace memplace::collectives
