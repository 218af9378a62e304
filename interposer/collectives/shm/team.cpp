#include "interposer/collectives/shm/team.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace memplace::collectives {

Team::Team(int rank, Region* regions, std::span<const Location> locations, int degree, bool may_stream,
           Surroundings& surroundings)
    : rank_(rank),
      size_(static_cast<int>(locations.size())),
      filler_(may_stream),
      regions_(regions),
      surroundings_(surroundings),
      trees_{.by_domain = Tree::of_degree(locations, degree),
             .by_rank = Tree::of_degree(std::vector<Location>(locations.size()), degree),
             .binomial = Tree::binomial(locations),
             .tournament = Tree::tournament(locations)} {}

void Team::wait_until_all_finish(std::uint64_t step) {
    constexpr int kPausesBetweenLooks = 24;
    std::uint64_t slowest = std::numeric_limits<std::uint64_t>::max();
    for (int other = 0; other < size_; ++other) {
        if (other == rank_) continue;
        const std::atomic<std::uint64_t>& finished = region(other).finished.value;
        // Each look takes the line from a rank that is busy catching up, and so slows it down.
        wait_until([&] {
            if (finished.load(std::memory_order_acquire) >= step) return true;
            for (int pause = 0; pause < kPausesBetweenLooks; ++pause) relax();
            return false;
        });
        slowest = std::min(slowest, finished.load(std::memory_order_acquire));
    }
    all_finished_ = slowest;
}

}  // namespace memplace::collectives
