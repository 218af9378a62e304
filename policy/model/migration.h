// Predicts how many helper threads it takes to copy a phase's data between tiers while the program computes.
// Pure functions, which the preload may call. Times are in seconds, and bandwidths in bytes a second.
//
// Equation numbers are those of Ren, Luo, Peng, Wu and Li, "Understanding and optimizing large-scale plasma simulations
// on persistent memory-based systems".
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "policy/base/copy_bandwidth.h"

namespace memplace::model {

/// The paper's socket with Optane: what its PM can read and write.
inline constexpr CopyBandwidth kOptanePeak{39e9, 13e9};

/// The paper found that a program loses little by giving up this many of its threads, and much by giving up more.
inline constexpr unsigned kThreadsToSpare = 2;

/// One interval of a phase, in one rank.
struct MigrationPhase {
    double data_in = 0;
    double data_out = 0;
    double compute_time = 0;                  ///< with the interval's data in the fast tier
    std::span<const CopyBandwidth> copy;      ///< with one helper, two, and so on; no more helpers than these are tried
    bool in_turn = false;                     ///< each helper copies out and then in; the paper's do both at once
    std::optional<double> program_bandwidth;  ///< without it, or without `peak`, equation 4 is skipped
    CopyBandwidth peak;                       ///< of the hardware, which `ranks` share
    unsigned ranks = 1;
    unsigned max_threads = 1;      ///< the rank's CPUs
    unsigned program_threads = 0;  ///< if it has fewer than that; the other CPUs are then free for helpers
};

enum class Constraint : std::uint8_t { kNone, kOverlap, kBandwidth, kThreads };

struct MigrationChoice {
    /// Whether some number of helpers meets every constraint. If not, static placement is the better choice.
    bool feasible = false;
    /// If feasible, the fewest that do. Otherwise the fastest within equations 4 and 6, which may be none.
    unsigned helpers = 0;
    unsigned compute_threads = 0;
    double copy_time = 0;  ///< with that many helpers
    /// What rules out fewer helpers if feasible (kNone for a single one), and what rules out enough of them if not.
    Constraint binding = Constraint::kNone;
    bool bandwidth_checked = false;
};

/// Equations 1 and 2. `helpers` is from 1 to the size of `phase.copy`.
double copy_time(const MigrationPhase& phase, unsigned helpers);

/// Equation 7, under the constraints of overlap (3), bandwidth (4 and 5) and threads (6).
MigrationChoice choose_helpers(const MigrationPhase& phase);

std::string_view name_of(Constraint constraint);

}  // namespace memplace::model
