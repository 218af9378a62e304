// This looks for the peak of a periodogram. Samples of the lower half of the groups count as +1 and the others as -1.
// A coarse search with square waves finds the peak within a window, which is then widened step by step to sharpen it.
// The edges of the blocks give the last digits.

#include "interposer/features/follow/period.h"

#include <algorithm>
#include <array>
#include <bit>

namespace memplace::follow {
namespace {

constexpr std::size_t kFewestSamples = 64;
constexpr std::size_t kCoarseSamples = 256;
constexpr std::size_t kFineSamples = 4096;
/// The coarse search takes time in proportion to its window: about 10 ms for this one.
constexpr Bytes kWidestWindow = 256 * kMiB;
/// Shorter blocks than two pages cannot be told apart by moving pages.
constexpr Bytes kShortestPeriod = 4 * kSampledPage;
constexpr std::uint64_t kFewestPeriods = 3;

constexpr std::uint64_t kHalfTurn = std::uint64_t{1} << 63;
constexpr std::uint64_t kQuarterTurn = kHalfTurn / 2;

/// One turn over that many bytes.
std::uint64_t frequency_of(Bytes period) {
    return ~std::uint64_t{0} / period;
}

/// Two parabolas, from -256 to 256.
std::int64_t sine(std::uint64_t phase) {
    const auto angle = static_cast<std::int64_t>(phase) >> 48;
    return angle * (32768 - (angle < 0 ? -angle : angle)) >> 20;
}

std::size_t stride_for(std::span<const Sample> samples, std::size_t most) {
    return (samples.size() + most - 1) / most;
}

/// The frequency with the highest score within three steps of the given one.
std::uint64_t best_near(std::uint64_t frequency, std::uint64_t step, const auto& score) {
    std::uint64_t best = frequency;
    std::int64_t highest = score(frequency);
    for (std::uint64_t steps = 1; steps <= 3; ++steps) {
        for (const std::uint64_t tried : {frequency - steps * step, frequency + steps * step}) {
            if (const std::int64_t found = score(tried); found > highest) {
                highest = found;
                best = tried;
            }
        }
    }
    return best;
}

/// Minus the number of pairs of samples from different groups whose phases are nearly the same.
std::int64_t purity(std::span<const Sample> samples, std::uint64_t frequency) {
    constexpr unsigned kBinBits = 8;
    std::array<std::array<std::uint16_t, 8>, 1U << kBinBits> bins{};
    const Address middle = samples[samples.size() / 2].address;
    for (std::size_t index = 0; index < samples.size(); index += stride_for(samples, kFineSamples))
        ++bins[(samples[index].address - middle) * frequency >> (64 - kBinBits)][samples[index].group % 8];
    std::int64_t mixed = 0;
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        std::int64_t all = 0;
        for (std::size_t group = 0; group < bins[bin].size(); ++group) {
            const std::int64_t count = bins[bin][group] + bins[(bin + 1) % bins.size()][group];
            mixed += all * count;
            all += count;
        }
    }
    return -mixed;
}

class Periodogram {
public:
    explicit Periodogram(std::span<const Sample> samples) {
        std::uint64_t groups = 0;
        for (const Sample& sample : samples) groups |= std::uint64_t{1} << sample.group;
        for (int lower = std::popcount(groups) / 2; lower > 0; --lower) groups &= groups - 1;
        first_of_upper_half_ = std::countr_zero(groups);
    }

    /// Tries each half of a turn over the window. Returns 0 if the peak might be chance.
    std::uint64_t search(std::span<const Sample> window) const {
        const Bytes width = window.back().address - window.front().address + 1;
        const std::uint64_t step = frequency_of(width) / 2;
        std::array<std::uint32_t, kCoarseSamples> phases{};
        std::array<std::uint32_t, kCoarseSamples> advances{};
        std::int32_t count = 0;
        for (std::size_t index = 0, used = 0; index < window.size(); index += stride_for(window, kCoarseSamples)) {
            const Bytes offset = window[index].address - window.front().address;
            phases[used] = static_cast<std::uint32_t>(phase_of(window[index], offset, 2 * kFewestPeriods * step) >> 32);
            advances[used++] = static_cast<std::uint32_t>(std::uint64_t{offset} * step >> 32);
            ++count;
        }
        // Noise has a mean power of twice the count, and its highest peak about twelve times that.
        std::int32_t highest = 24 * count;
        std::uint64_t found = 0;
        for (std::uint64_t steps = 2 * kFewestPeriods; steps <= 2 * width / kShortestPeriod; ++steps) {
            std::uint32_t below = 0;
            std::uint32_t left = 0;
            for (std::size_t index = 0; index < phases.size(); ++index) {  // unused places stay 0, and add nothing
                below += phases[index] >> 31;
                left += (phases[index] + (1U << 30)) >> 31;
                phases[index] += advances[index];
            }
            const std::int32_t real = count - 2 * static_cast<std::int32_t>(left);
            const std::int32_t imaginary = count - 2 * static_cast<std::int32_t>(below);
            if (real * real + imaginary * imaginary <= highest) continue;
            highest = real * real + imaginary * imaginary;
            found = steps * step;
        }
        return found;
    }

    std::int64_t power(std::span<const Sample> window, std::uint64_t frequency) const {
        std::int64_t real = 0;
        std::int64_t imaginary = 0;
        for (std::size_t index = 0; index < window.size(); index += stride_for(window, kFineSamples)) {
            const std::uint64_t phase = phase_of(window[index], window[index].address - window[0].address, frequency);
            real += sine(phase + kQuarterTurn);
            imaginary += sine(phase);
        }
        return real * real + imaginary * imaginary;
    }

private:
    std::uint64_t phase_of(const Sample& sample, std::uint64_t offset, std::uint64_t frequency) const {
        return offset * frequency + (sample.group >= first_of_upper_half_ ? kHalfTurn : 0);
    }

    int first_of_upper_half_ = 0;
};

/// Those within half the width of the middle one.
std::span<const Sample> window_of(std::span<const Sample> samples, Bytes width) {
    const Address middle = samples[samples.size() / 2].address;
    return {std::ranges::lower_bound(samples, middle - std::min<Bytes>(middle, width / 2), {}, &Sample::address),
            std::ranges::upper_bound(samples, middle + width / 2, {}, &Sample::address)};
}

}  // namespace

std::uint64_t find_frequency(std::span<const Sample> samples) {
    if (samples.size() < kFewestSamples) return 0;
    const Bytes whole = samples.back().address - samples.front().address + 1;
    Bytes width = std::min<Bytes>(2 * whole, kWidestWindow);
    const std::span window = window_of(samples, width);
    if (window.size() < kFewestSamples) return 0;

    const Periodogram periodogram(samples);
    std::uint64_t frequency = periodogram.search(window);
    for (width = std::min(width, whole); frequency != 0 && width <= 4 * whole; width *= 2) {
        const std::span wider = window_of(samples, 2 * width);
        frequency = best_near(frequency, frequency_of(8 * width),
                              [&](std::uint64_t tried) { return periodogram.power(wider, tried); });
    }
    for (std::uint64_t fineness = 32; frequency != 0 && fineness <= 512; fineness *= 4)
        frequency = best_near(frequency, frequency_of(fineness * whole),
                              [&](std::uint64_t tried) { return purity(samples, tried); });
    return frequency;
}

}  // namespace memplace::follow
