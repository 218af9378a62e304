#include "tools/tune/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace memplace::tune {
namespace {

/// With t = sqrt(freedom) tan(angle), the density of Student's t is in proportion to cos(angle)^(freedom - 1).
/// This is its integral from 0, by the reduction formula for powers of the cosine.
double mass_up_to(double angle, std::size_t freedom) {
    const std::size_t last = freedom - 1;
    double mass = last % 2 == 0 ? angle : std::sin(angle);
    for (std::size_t power = last % 2 + 2; power <= last; power += 2) {
        const auto n = static_cast<double>(power);
        mass = (std::pow(std::cos(angle), n - 1) * std::sin(angle) + (n - 1) * mass) / n;
    }
    return mass;
}

}  // namespace

double t_bound(std::size_t freedom, double confidence) {
    double low = 0;
    double high = std::numbers::pi / 2;
    const double wanted = confidence * mass_up_to(high, freedom);
    for (int step = 0; step < 50; ++step) {
        const double middle = (low + high) / 2;
        (mass_up_to(middle, freedom) < wanted ? low : high) = middle;
    }
    return std::sqrt(static_cast<double>(freedom)) * std::tan(high);
}

Ratio paired_ratio(std::span<const double> times, std::span<const double> baseline, double confidence) {
    const std::size_t rounds = std::min(times.size(), baseline.size());
    const auto count = static_cast<double>(rounds);
    double mean = 0;
    for (std::size_t i = 0; i < rounds; ++i) mean += std::log(times[i] / baseline[i]) / count;
    if (rounds < 2) return {std::exp(mean), 0, std::numeric_limits<double>::infinity()};

    double variance = 0;
    for (std::size_t i = 0; i < rounds; ++i) {
        variance += std::pow(std::log(times[i] / baseline[i]) - mean, 2) / (count - 1);
    }
    const double margin = t_bound(rounds - 1, confidence) * std::sqrt(variance / count);
    return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

}  // namespace memplace::tune
