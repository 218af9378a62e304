// An electromagnetic particle-in-cell code: long-lived fields, particles and metadata in many boxes, and
// temporaries that die within each step. The output does not depend on the number of threads or ranks.
#include <bit>
#include <cinttypes>
#include <cstdio>

#include "test-apps/workloads/common/options.h"
#include "test-apps/workloads/common/random.h"
#include "test-apps/workloads/pic/fields.h"
#include "test-apps/workloads/pic/particles.h"

namespace pic {

[[gnu::noinline]] void advance_step(Domain& domain, Electrons& electrons) {
    const std::vector<GatheredFields> fields = electrons.gather_fields();
    electrons.push_particles(fields);
    electrons.deposit_current();
    solve_fields(domain);
    electrons.redistribute();
}

// Each box's figures reach every rank bit for bit, and are then added in the boxes' order.
void report(int step, Domain& domain, const Electrons& electrons) {
    enum Figure : std::size_t { kFieldEnergy, kKineticEnergy, kParticles, kFigures };
    std::vector<std::uint64_t> figures(domain.box_count() * kFigures);
    domain.for_boxes([&](Box& box) {
        std::uint64_t* own = &figures[box.id * kFigures];
        own[kFieldEnergy] = std::bit_cast<std::uint64_t>(field_energy(box, domain.box_cells()));
        own[kKineticEnergy] = std::bit_cast<std::uint64_t>(electrons.kinetic_energy(box));
        own[kParticles] = box.particles.size();
    });
    workload::world::sum(figures);
    if (workload::world::rank() != 0) return;

    double field = 0, kinetic = 0;
    std::uint64_t particles = 0, checksum = 0;
    for (std::size_t at = 0; at < figures.size(); at += kFigures) {
        field += std::bit_cast<double>(figures[at + kFieldEnergy]);
        kinetic += std::bit_cast<double>(figures[at + kKineticEnergy]);
        particles += figures[at + kParticles];
    }
    for (const std::uint64_t figure : figures) checksum = workload::mix(checksum + figure);
    std::printf("step: %d particles: %" PRIu64 " field energy: %.6e kinetic energy: %.6e checksum: %016" PRIx64 "\n",
                step, particles, field, kinetic, checksum);
}

}  // namespace pic

int main(int argc, char** argv) {
    struct Size {
        pic::Cell boxes;
        int box_cells, particles_per_cell;
    };
    // About 2 MB, 130 MB and 4 GB.
    constexpr Size kSizes[] = {{{1, 2, 4}, 8, 2}, {{2, 2, 2}, 32, 4}, {{4, 4, 8}, 32, 8}};

    workload::Options options(argc, argv,
                              "pic [--size tiny|small|large] [--steps N] [--layers N] [--box-cells N] [--per-cell N] "
                              "[--effort N] [--census FIRST_STEP]");
    Size size = kSizes[options.choice("--size", {"tiny", "small", "large"}, 1)];
    const int steps = options.count("--steps", 16);
    size.boxes[2] = options.count("--layers", size.boxes[2]);
    size.box_cells = options.count("--box-cells", size.box_cells);
    size.particles_per_cell = options.count("--per-cell", size.particles_per_cell);
    const int effort = options.count("--effort", 0);
    const int first_counted_step = options.count("--census", 0);
    options.finish();
    if (size.box_cells < pic::kGuardCells || size.box_cells > pic::kMostBoxCells) {
        std::fprintf(stderr, "--box-cells must be from %d to %d\n", pic::kGuardCells, pic::kMostBoxCells);
        return 2;
    }

    workload::world::start(argc, argv);
    pic::Domain domain(size.boxes, size.box_cells);
    pic::allocate_fields(domain);
    pic::Census census;
    pic::Electrons electrons(domain, size.particles_per_cell, effort, census);
    pic::report(0, domain, electrons);
    for (int step = 1; step <= steps; ++step) {
        if (step == first_counted_step) census.begin();
        pic::advance_step(domain, electrons);
    }
    pic::report(steps, domain, electrons);
    census.print();
    workload::world::stop();
}
