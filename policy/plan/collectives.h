// The part of a plan that configures the MPI collectives. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <array>

#include "policy/collectives/settings.h"
#include "policy/plan/array.h"

namespace memplace::plan {

inline constexpr const char* kMpiPreloadPrefix = "libmemplace-mpi-";
inline constexpr std::array kMpiPreloads{"libmemplace-mpi-openmpi.so", "libmemplace-mpi-mpich.so"};

struct Collectives {
    collectives::Settings settings() const {
        collectives::Settings view{.degree = degree, .probation = probation, .cpus = {cpus.begin(), cpus.size()}};
        for (std::size_t at = 0; at < choices.size(); ++at)
            view.choices[at] = {choices[at].begin(), choices[at].size()};
        return view;
    }

    bool enabled = false;  ///< by `run --collectives`; the rest is filled in only then
    int degree = collectives::kDefaultDegree;
    std::uint64_t probation = collectives::kDefaultProbation;
    std::array<Array<collectives::Choice>, collectives::kCollectives.size()> choices;
    Array<collectives::Location> cpus;
};

}  // namespace memplace::plan
