#include "test-apps/workloads/xs-lookup/transport.h"

#include <algorithm>

#include "test-apps/workloads/common/random.h"
#include "test-apps/workloads/common/world.h"

namespace xs {

constexpr double kFixedPointUnit = 0x1p30;

[[gnu::noinline]] Tally::Tally(std::size_t cells) : bins_(cells * kChannels) {}

void Tally::score(std::size_t cell, const CrossSections& cross_sections) {
    for (std::size_t channel = 0; channel < kChannels; ++channel) {
        const auto rate =
            static_cast<std::uint64_t>(kFixedPointUnit * cross_sections[channel] / cross_sections[kTotal]);
        std::uint64_t& bin = bins_[cell * kChannels + channel];
#pragma omp atomic
        bin += rate;
    }
}

void Tally::sum_over_ranks() {
    workload::world::sum(bins_);
}

double Tally::total(Channel channel) const {
    std::uint64_t sum = 0;
    for (std::size_t bin = channel; bin < bins_.size(); bin += kChannels) sum += bins_[bin];
    return static_cast<double>(sum) / kFixedPointUnit;
}

std::uint64_t Tally::checksum() const {
    std::uint64_t hash = 0;
    for (const std::uint64_t bin : bins_) hash = workload::mix(hash + bin + 1);
    return hash;
}

struct Neutron {
    workload::Random random;
    double energy;
};

// The bank lives for one batch.
[[gnu::noinline]] std::vector<Neutron> sample_source(int batch, int particles) {
    const int ranks = workload::world::size();
    std::vector<Neutron> bank;
    bank.reserve(static_cast<std::size_t>(particles / ranks) + 1);
    for (long particle = workload::world::rank(); particle < particles; particle += ranks) {
        workload::Random random(100 + static_cast<std::uint64_t>(batch), static_cast<std::uint64_t>(particle));
        const double energy = random.between(1e5, 1e7);
        bank.push_back({random, energy});
    }
    return bank;
}

void follow(Neutron neutron, const Library& library, const std::vector<Material>& materials, Tally& tally) {
    for (;;) {
        const std::size_t cell = neutron.random.below(tally.cells());
        const CrossSections found = library.macroscopic(materials[cell % materials.size()], neutron.energy);
        tally.score(cell, found);
        if (neutron.random.uniform() * found[kTotal] < found[kAbsorption]) return;
        neutron.energy = std::max(kMinEnergy, neutron.energy * neutron.random.uniform());
    }
}

[[gnu::noinline]] void run_batch(int batch, int particles, const Library& library,
                                 const std::vector<Material>& materials, Tally& tally) {
    const std::vector<Neutron> bank = sample_source(batch, particles);
#pragma omp parallel for schedule(dynamic, 64)
    for (const Neutron& neutron : bank) follow(neutron, library, materials, tally);
}

}  // namespace xs
