// Random streams and checksums that do not depend on which thread or rank does the work.
#pragma once

#include <cstdint>

namespace workload {

// SplitMix64's finaliser.
constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// One stream for each pair of numbers, such as a batch and a particle.
class Random {
public:
    Random(std::uint64_t family, std::uint64_t member) : state_(mix(mix(family + 1) + member)) {}

    // In [0, 1).
    double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
    double between(double low, double high) { return low + (high - low) * uniform(); }
    std::uint64_t below(std::uint64_t limit) { return next() % limit; }

private:
    std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

    std::uint64_t state_;
};

}  // namespace workload
