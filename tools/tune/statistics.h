// Compares the times of two commands that ran in the same rounds.
#pragma once

#include <cstddef>
#include <span>

namespace memplace::tune {

/// How long one took for each second of the other, and the interval in which the truth lies.
struct Ratio {
    double value = 1;
    double low = 0;
    double high = 0;
};

/// The bound that Student's t with this many degrees of freedom stays within, on both sides, with this probability.
double t_bound(std::size_t freedom, double confidence);

/// The geometric mean of the ratios within each round, which cancels a machine's slow drifts. It uses the rounds that
/// both have. With fewer than two, the interval is all positive numbers.
Ratio paired_ratio(std::span<const double> times, std::span<const double> baseline, double confidence);

}  // namespace memplace::tune
