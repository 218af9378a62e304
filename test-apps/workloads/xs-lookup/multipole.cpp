// The windowed multipole method: cross sections are built from resonance poles, Doppler-broadened on the fly.
// It trades the pointwise methods' memory for arithmetic.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "test-apps/workloads/common/random.h"
#include "test-apps/workloads/xs-lookup/library.h"

namespace xs {

using Complex = std::complex<double>;

// w(z) = exp(-z^2) erfc(-iz) in the upper half plane, by Weideman's rational series.
class Faddeeva {
public:
    Faddeeva() {
        constexpr int kSamples = 2 * kTerms;
        for (int sample = 1 - kSamples; sample < kSamples; ++sample) {
            const double angle = sample * std::numbers::pi / kSamples;
            const double t = scale_ * std::tan(angle / 2);
            const double weight = std::exp(-t * t) * (scale_ * scale_ + t * t) / (2 * kSamples);
            int order = kTerms;
            for (double& coefficient : coefficients_) coefficient += weight * std::cos(order-- * angle);
        }
    }

    Complex operator()(Complex z) const {
        const Complex iz(-z.imag(), z.real());
        const Complex inverse = 1.0 / (scale_ - iz);
        const Complex argument = (scale_ + iz) * inverse;
        Complex series;
        for (const double coefficient : coefficients_) series = series * argument + coefficient;
        return (2.0 * series * inverse + std::numbers::inv_sqrtpi) * inverse;
    }

private:
    static constexpr int kTerms = 16;

    double scale_ = std::sqrt(kTerms / std::numbers::sqrt2);
    std::array<double, kTerms> coefficients_{};  // highest order first
};

// Windows have equal widths in momentum, the square root of energy. Each sums its own poles, and a fitted curve
// stands for all the others.
class Resonances {
public:
    [[gnu::noinline]] Resonances(std::size_t number, std::size_t windows)
        : width_(std::sqrt(kMaxEnergy) / static_cast<double>(windows)), windows_(windows) {
        workload::Random random(2, number);
        doppler_ = random.between(20, 100);
        for (std::size_t index = 0; index < windows; ++index) {
            Window& window = windows_[index];
            window.first_pole = poles_.size();
            poles_.resize(poles_.size() + 1 + random.below(7));
            window.end_pole = poles_.size();
            for (std::size_t at = window.first_pole; at < window.end_pole; ++at) {
                const double momentum = width_ * (static_cast<double>(index) + random.uniform());
                poles_[at].position = {momentum, -random.between(0.01, 0.1)};
                for (Complex& residue : poles_[at].residues) residue = {momentum * random.uniform(), random.uniform()};
            }
            window.constant = {random.between(5, 15), random.between(0, 1), random.between(0, 0.5)};
            window.inverse_momentum = {0, random.between(0, 0.1), random.between(0, 0.1)};
        }
    }

    CrossSections evaluate(double energy, const Faddeeva& faddeeva) const {
        const double momentum = std::sqrt(energy);
        const Window& window = windows_[std::min(static_cast<std::size_t>(momentum / width_), windows_.size() - 1)];
        Reactions<double> values{};
        for (std::size_t at = window.first_pole; at < window.end_pole; ++at) {
            const Complex shape = faddeeva((momentum - poles_[at].position) * doppler_) * (doppler_ / energy);
            for (std::size_t r = 0; r < values.size(); ++r) values[r] += (poles_[at].residues[r] * shape).real();
        }
        for (std::size_t r = 0; r < values.size(); ++r) {
            values[r] = std::max(values[r], 0.0) + window.constant[r] + window.inverse_momentum[r] / momentum;
        }
        return from_reactions(values[0], values[1], values[2]);
    }

private:
    // Elastic, capture and fission.
    template <typename Value>
    using Reactions = std::array<Value, 3>;

    struct Pole {
        Complex position;
        Reactions<Complex> residues;
    };

    struct Window {
        std::size_t first_pole, end_pole;
        Reactions<double> constant, inverse_momentum;
    };

    double width_;
    double doppler_;  // sqrt(mass / kT)
    std::vector<Window> windows_;
    std::vector<Pole> poles_;
};

class Multipole : public Library {
public:
    Multipole(std::size_t nuclides, std::size_t windows) {
        nuclides_.reserve(nuclides);
        for (std::size_t number = 0; number < nuclides; ++number) nuclides_.emplace_back(number, windows);
    }

    CrossSections macroscopic(const Material& material, double energy) const override {
        CrossSections sum{};
        for (const auto [nuclide, density] : material) {
            const CrossSections values = nuclides_[nuclide].evaluate(energy, faddeeva_);
            for (std::size_t channel = 0; channel < kChannels; ++channel) sum[channel] += density * values[channel];
        }
        return sum;
    }

private:
    Faddeeva faddeeva_;
    std::vector<Resonances> nuclides_;
};

std::unique_ptr<Library> make_multipole(std::size_t nuclides, std::size_t points) {
    constexpr std::size_t kPointsPerWindow = 50;
    return std::make_unique<Multipole>(nuclides, points / kPointsPerWindow + 1);
}

}  // namespace xs
