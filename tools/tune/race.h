// Times candidates in interleaved rounds, and judges whether one beats the noise. It starts no process itself.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/tune/statistics.h"

namespace memplace::tune {

/// Fewer say too little about the noise.
inline constexpr std::size_t kLeastRounds = 3;

/// What became of one run.
struct Lap {
    enum class End { kFinished, kFailed, kOutOfTime };

    End end = End::kFinished;
    double seconds = 0;
    std::string failure;  ///< such as "exit status 1"
};

struct Entrant {
    std::string name;
    std::vector<double> seconds;  ///< for each whole round that it ran in
    std::string failure;          ///< why it left, if a run failed
    bool outrun = false;          ///< it left since another was clearly faster
};

struct Limits {
    std::size_t rounds = 0;
    double seconds = 0;
};

/// Runs an entrant once, in a round that counts from 0, and gives up after the seconds that are left.
using Runner = std::function<Lap(std::size_t entrant, std::size_t round, double seconds_left)>;

/// The first name is the baseline, whose failure ends the race. No round starts that is unlikely to end in time.
std::vector<Entrant> race(const std::vector<std::string>& names, const Limits& limits, const Runner& run);

struct Verdict {
    std::vector<Ratio> ratios;  ///< of each entrant to the baseline; the intervals hold together, with 95% confidence
    /// The fastest of those whose whole interval is below 1, and that gain at least 1%.
    std::optional<std::size_t> winner;
    std::vector<std::size_t> ties;  ///< others that the noise does not tell from the winner
};

Verdict judge(const std::vector<Entrant>& entrants);

}  // namespace memplace::tune
