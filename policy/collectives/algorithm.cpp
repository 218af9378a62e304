#include "policy/collectives/algorithm.h"

namespace memplace::collectives {

std::span<const Algorithm> algorithms_for(Collective collective) {
    using enum Algorithm;
    static constexpr std::array kBarriers = {kLibrary, kCentralized1, kCentralized2, kDissemination,
                                             kTree,    kTournament,   kBinomial,     kFlat};
    static constexpr std::array kBroadcasts = {kLibrary, kCentralized, kDoubleBuffered, kPipelined, kTree, kSingleCopy};
    static constexpr std::array kReductions = {kLibrary, kFlat, kTree, kPartitioned};
    static constexpr std::array kAllgathers = {kLibrary, kFlat, kSingleCopy};
    switch (collective) {
        case Collective::kBarrier:
            return kBarriers;
        case Collective::kBroadcast:
            return kBroadcasts;
        case Collective::kReduce:
        case Collective::kAllreduce:
            return kReductions;
        case Collective::kAllgather:
            return kAllgathers;
    }
    return {};
}

std::string_view name_of(Collective collective) {
    static constexpr std::array<std::string_view, kCollectives.size()> kNames = {"barrier", "broadcast", "reduce",
                                                                                 "allreduce", "allgather"};
    return kNames[index_of(collective)];
}

std::string_view name_of(Algorithm algorithm) {
    static constexpr std::array<std::string_view, kAlgorithmCount> kNames = {
        "library",     "centralized-1",   "centralized-2", "dissemination", "tournament", "binomial",   "tree",
        "centralized", "double-buffered", "pipelined",     "single-copy",   "flat",       "partitioned"};
    return kNames[static_cast<std::size_t>(algorithm)];
}

std::optional<Algorithm> find_algorithm(Collective collective, std::string_view name) {
    for (const Algorithm algorithm : algorithms_for(collective)) {
        if (name_of(algorithm) == name) return algorithm;
    }
    return std::nullopt;
}

}  // namespace memplace::collectives
