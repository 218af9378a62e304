// Tables of cross sections at points in energy, and three ways to find the interval that holds an energy.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "test-apps/workloads/common/random.h"
#include "test-apps/workloads/xs-lookup/library.h"

namespace xs {

class Nuclide {
public:
    [[gnu::noinline]] Nuclide(std::size_t number, std::size_t points) : points_(points) {
        workload::Random random(1, number);
        const double step = std::log(kMaxEnergy / kMinEnergy) / static_cast<double>(points - 1);
        for (std::size_t index = 0; index < points; ++index) {
            const double energy = kMinEnergy * std::exp(step * (static_cast<double>(index) + random.between(-.5, .5)));
            const double elastic = random.between(5, 15);
            const double capture = random.between(0, 1);
            points_[index] = {energy, from_reactions(elastic, capture, random.between(0, 0.5))};
        }
        points_.front().energy = kMinEnergy;
        points_.back().energy = kMaxEnergy;
    }

    std::size_t intervals() const { return points_.size() - 1; }
    double start_of(std::size_t interval) const { return points_[interval].energy; }

    // The interval that holds `energy`, given that it is one of first to last.
    std::size_t search(double energy, std::size_t first, std::size_t last) const {
        while (first < last) {
            const std::size_t middle = (first + last + 1) / 2;
            if (points_[middle].energy <= energy) {
                first = middle;
            } else {
                last = middle - 1;
            }
        }
        return first;
    }

    void add_to(CrossSections& sum, double density, std::size_t interval, double energy) const {
        const Point& low = points_[interval];
        const Point& high = points_[interval + 1];
        const double fraction = (energy - low.energy) / (high.energy - low.energy);
        for (std::size_t channel = 0; channel < kChannels; ++channel) {
            sum[channel] += density * (low.values[channel] + fraction * (high.values[channel] - low.values[channel]));
        }
    }

private:
    struct Point {
        double energy;
        CrossSections values;
    };

    std::vector<Point> points_;
};

class Pointwise : public Library {
protected:
    Pointwise(std::size_t nuclides, std::size_t points) {
        nuclides_.reserve(nuclides);
        for (std::size_t number = 0; number < nuclides; ++number) nuclides_.emplace_back(number, points);
    }

    template <typename FindInterval>
    CrossSections assemble(const Material& material, double energy, FindInterval find_interval) const {
        CrossSections sum{};
        for (const auto [nuclide, density] : material) {
            nuclides_[nuclide].add_to(sum, density, find_interval(nuclide), energy);
        }
        return sum;
    }

    // A row for each of the sorted `energies`, with every nuclide's interval there.
    [[gnu::noinline]] std::vector<std::uint32_t> index_intervals(const std::vector<double>& energies) const {
        std::vector<std::uint32_t> rows;
        rows.reserve(energies.size() * nuclides_.size());
        std::vector<std::uint32_t> row(nuclides_.size());
        for (const double energy : energies) {
            for (std::size_t number = 0; number < row.size(); ++number) {
                const Nuclide& nuclide = nuclides_[number];
                std::uint32_t& interval = row[number];
                while (interval + 1 < nuclide.intervals() && nuclide.start_of(interval + 1) <= energy) ++interval;
            }
            rows.insert(rows.end(), row.begin(), row.end());
        }
        return rows;
    }

    std::vector<Nuclide> nuclides_;
};

// One binary search for each nuclide.
class NuclideGrid : public Pointwise {
public:
    NuclideGrid(std::size_t nuclides, std::size_t points) : Pointwise(nuclides, points) {}

    CrossSections macroscopic(const Material& material, double energy) const override {
        return assemble(material, energy, [&](std::size_t number) {
            return nuclides_[number].search(energy, 0, nuclides_[number].intervals() - 1);
        });
    }
};

// One binary search in the union of all grids, at the price of an index that grows with the square of the nuclides.
class UnionizedGrid : public Pointwise {
public:
    [[gnu::noinline]] UnionizedGrid(std::size_t nuclides, std::size_t points) : Pointwise(nuclides, points) {
        energies_.reserve(nuclides * points);
        for (const Nuclide& nuclide : nuclides_) {
            for (std::size_t index = 0; index < nuclide.intervals(); ++index) {
                energies_.push_back(nuclide.start_of(index));
            }
        }
        std::sort(energies_.begin(), energies_.end());
        intervals_ = index_intervals(energies_);
    }

    CrossSections macroscopic(const Material& material, double energy) const override {
        const auto above = std::upper_bound(energies_.begin(), energies_.end(), energy) - energies_.begin();
        const std::uint32_t* row = &intervals_[static_cast<std::size_t>(above - 1) * nuclides_.size()];
        return assemble(material, energy, [row](std::size_t number) { return row[number]; });
    }

private:
    std::vector<double> energies_;
    std::vector<std::uint32_t> intervals_;
};

// Bins of equal width in the energy's logarithm narrow each nuclide's search to a few points.
class HashGrid : public Pointwise {
public:
    [[gnu::noinline]] HashGrid(std::size_t nuclides, std::size_t points)
        : Pointwise(nuclides, points), edges_(points / 2 + 1) {
        bins_per_log_ = static_cast<double>(edges_.size() - 1) / std::log(kMaxEnergy / kMinEnergy);
        for (std::size_t bin = 0; bin < edges_.size(); ++bin) {
            edges_[bin] = kMinEnergy * std::exp(static_cast<double>(bin) / bins_per_log_);
        }
        edges_.back() = kMaxEnergy;
        intervals_ = index_intervals(edges_);
    }

    CrossSections macroscopic(const Material& material, double energy) const override {
        auto bin = static_cast<std::size_t>(std::log(energy / kMinEnergy) * bins_per_log_);
        // Rounding can miss by one.
        if (energy < edges_[bin]) --bin;
        if (energy >= edges_[bin + 1]) ++bin;
        const std::uint32_t* first = &intervals_[bin * nuclides_.size()];
        const std::uint32_t* last = first + nuclides_.size();
        return assemble(material, energy, [&](std::size_t number) {
            return nuclides_[number].search(energy, first[number], last[number]);
        });
    }

private:
    double bins_per_log_;
    std::vector<double> edges_;
    std::vector<std::uint32_t> intervals_;
};

std::unique_ptr<Library> make_nuclide_grid(std::size_t nuclides, std::size_t points) {
    return std::make_unique<NuclideGrid>(nuclides, points);
}

std::unique_ptr<Library> make_unionized_grid(std::size_t nuclides, std::size_t points) {
    return std::make_unique<UnionizedGrid>(nuclides, points);
}

std::unique_ptr<Library> make_hash_grid(std::size_t nuclides, std::size_t points) {
    return std::make_unique<HashGrid>(nuclides, points);
}

}  // namespace xs
