// The cross-section lookups of a Monte Carlo reactor simulation: large read-only tables read at random, and a
// tally that every thread writes. The output does not depend on the number of threads or ranks.
#include <cinttypes>
#include <cstdio>

#include "test-apps/workloads/common/options.h"
#include "test-apps/workloads/common/world.h"
#include "test-apps/workloads/xs-lookup/transport.h"

int main(int argc, char** argv) {
    struct Size {
        std::size_t nuclides, points, tally_cells;
        int particles;
    };
    // With the unionized grid, about 3 MB, 290 MB and 5.8 GB; with the others at most 3 MB, 80 MB and 600 MB.
    constexpr Size kSizes[] = {
        {16, 1000, 10'000, 500}, {68, 11'303, 1'000'000, 20'000}, {355, 11'303, 10'000'000, 500'000}};
    constexpr std::array kMethods = {xs::make_nuclide_grid, xs::make_unionized_grid, xs::make_hash_grid,
                                     xs::make_multipole};

    workload::Options options(argc, argv,
                              "xs-lookup [--method nuclide|unionized|hash|multipole] [--size tiny|small|large] "
                              "[--batches N] [--particles N]");
    const auto make_library = kMethods[options.choice("--method", {"nuclide", "unionized", "hash", "multipole"}, 1)];
    const Size size = kSizes[options.choice("--size", {"tiny", "small", "large"}, 1)];
    const int batches = options.count("--batches", 12);
    const int particles = options.count("--particles", size.particles);
    options.finish();

    workload::world::start(argc, argv);
    const auto library = make_library(size.nuclides, size.points);
    const auto materials = xs::make_materials(size.nuclides);
    xs::Tally tally(size.tally_cells);
    for (int batch = 0; batch < batches; ++batch) xs::run_batch(batch, particles, *library, materials, tally);
    tally.sum_over_ranks();

    if (workload::world::rank() == 0) {
        const double histories = static_cast<double>(batches) * particles;
        std::printf("collisions per neutron: %.6f\n", tally.total(xs::kTotal) / histories);
        std::printf("absorptions per neutron: %.6f\n", tally.total(xs::kAbsorption) / histories);
        std::printf("checksum: %016" PRIx64 "\n", tally.checksum());
    }
    workload::world::stop();
}
