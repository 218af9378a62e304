#include "interposer/arena/lanes.h"

#include <atomic>

#include "interposer/os/process.h"

namespace memplace::arena {
namespace {

// Above AddressSanitizer's shadow and the libraries under `ulimit -s unlimited`, and below position-independent
// executables, libraries otherwise, and stacks.
constexpr Range kLaneSpace{22 * kTiB, 80 * kTiB};
constexpr Bytes kLane = 32 * kGiB;

constinit std::atomic<Address> next_lane{0};

}  // namespace

Range claim_lane(Bytes size) {
    Address unset = 0;
    next_lane.compare_exchange_strong(unset, kLaneSpace.begin + round_down(os::random_seed() % (4 * kTiB), kGiB));
    const Bytes length = round_up(size, kLane);
    for (Address begin = next_lane.load(); length <= kLaneSpace.end - begin;) {
        if (next_lane.compare_exchange_weak(begin, begin + length)) return {begin, begin + length};
    }
    return {};
}

}  // namespace memplace::arena
