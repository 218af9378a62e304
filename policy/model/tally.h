// Predicts the cost of tally servers, the ranks that sum a Monte Carlo code's scores for the others, and how many a run
// needs. Pure functions; times are in seconds.
//
// Equation numbers are those of Romano, Forget, Smith and Siegel, "On the use of tally servers in Monte Carlo
// simulations of light-water reactors" (2014).
#pragma once

#include <array>
#include <string_view>

#include "policy/base/units.h"

namespace memplace::model {

struct TallyRun {
    double alpha = 0;       ///< latency of a message
    double beta = 0;        ///< time for each of its bytes
    double rate = 0;        ///< particles that a rank tracks in a second: 1/mu
    double events = 0;      ///< f, for each particle
    double bytes = 0;       ///< d, for each event
    double accumulate = 0;  ///< mu'b/N: the time for a batch's sums, for each particle and each byte of an event
    double packing = 1;     ///< events that share a message; the paper has 1
    bool blocking = true;
};

struct TallyPreset {
    std::string_view name;
    TallyRun run;
};

/// The paper's Table 1, at its largest event and with undivided fuel pins.
inline constexpr std::array<TallyPreset, 2> kTallyPresets = {{
    {"intrepid", {3.53e-6, 2.60e-9, 76, 21, 15360}},
    {"mira", {2.5e-6, 5.55e-10, 69, 21, 15360}},
}};

/// A bin's total in the open batch, its sum and its sum of squares.
inline constexpr Bytes kBytesPerTallyBin = 3 * sizeof(double);

/// The communication overhead, as a fraction: equation 9, which is 5 without `accumulate`; 10 if sends do not block.
double overhead(const TallyRun& run);

/// The time with servers over the time when all ranks compute: equation 8, which is 4 without `accumulate`.
/// `support_ratio` is compute ranks for each server.
double time_ratio(const TallyRun& run, double support_ratio);

/// The fraction of its time for which a server is busy. Beyond 1 its senders wait, and the equations no longer hold.
double server_load(const TallyRun& run, double support_ratio);

double servers_for_load(const TallyRun& run, double compute_ranks, double most_load);
double servers_for_memory(Bytes tally, Bytes host_memory, double servers_per_host);

}  // namespace memplace::model
