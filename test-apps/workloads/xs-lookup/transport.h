// Follows neutrons from birth to absorption, with a lookup and a score at each collision.
#pragma once

#include <cstdint>
#include <vector>

#include "test-apps/workloads/xs-lookup/library.h"

namespace xs {

// Reaction rates by mesh cell. The sums are in fixed point, so their order does not matter.
class Tally {
public:
    explicit Tally(std::size_t cells);

    std::size_t cells() const { return bins_.size() / kChannels; }
    // Any thread may call this.
    void score(std::size_t cell, const CrossSections& cross_sections);
    void sum_over_ranks();
    double total(Channel channel) const;
    std::uint64_t checksum() const;

private:
    std::vector<std::uint64_t> bins_;
};

// Runs this rank's share of the batch's particles.
void run_batch(int batch, int particles, const Library& library, const std::vector<Material>& materials, Tally& tally);

}  // namespace xs
