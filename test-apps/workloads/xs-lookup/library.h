// Cross-section data for made-up nuclides, behind one interface for the four ways to look it up.
// A library is built once and then only read, at random, by every thread.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "test-apps/workloads/xs-lookup/materials.h"

namespace xs {

// In eV.
constexpr double kMinEnergy = 1e-5;
constexpr double kMaxEnergy = 2e7;

enum Channel : std::size_t { kTotal, kElastic, kAbsorption, kFission, kNuFission, kChannels };
using CrossSections = std::array<double, kChannels>;

class Library {
public:
    virtual ~Library() = default;
    // The sum of the material's nuclides' cross sections, weighted by density. kMinEnergy <= energy < kMaxEnergy.
    virtual CrossSections macroscopic(const Material& material, double energy) const = 0;
};

// The three pointwise methods search the same tables, and so give the same results.
std::unique_ptr<Library> make_nuclide_grid(std::size_t nuclides, std::size_t points);
std::unique_ptr<Library> make_unionized_grid(std::size_t nuclides, std::size_t points);
std::unique_ptr<Library> make_hash_grid(std::size_t nuclides, std::size_t points);
std::unique_ptr<Library> make_multipole(std::size_t nuclides, std::size_t points);

inline CrossSections from_reactions(double elastic, double capture, double fission) {
    constexpr double kNeutronsPerFission = 2.43;
    return {elastic + capture + fission, elastic, capture + fission, fission, kNeutronsPerFission * fission};
}

}  // namespace xs
