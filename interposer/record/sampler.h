// Chooses the small blocks that a profile records, without bias. Pure arithmetic on one thread's state.
//
// Lay a thread's small blocks end to end, each as long as its cost, and put marks along them at random distances of
// kPeriod on average. A block is recorded if a mark falls in it. No block is as long as the least distance, so that
// happens with probability cost / kPeriod, and the block stands for kPeriod / cost of its kind.
//
// A site of 10 MB gets 600 samples or more, so the standard error of its count is under 4.1%.
#pragma once

#include <cstdint>

#include "policy/base/units.h"

namespace memplace::record {

inline constexpr Bytes kPeriod = 16 * kKiB;
/// Added to each size, so that the tiny blocks of a site that has larger ones too are still counted well.
inline constexpr Bytes kCostPerBlock = 64;
/// Blocks from this size on are all recorded.
inline constexpr Bytes kSmallestUnsampled = kPeriod / 2 - kCostPerBlock;

constexpr std::int64_t cost_of(Bytes size) {
    return static_cast<std::int64_t>(size + kCostPerBlock);
}
constexpr double weight_of(Bytes size) {
    return static_cast<double>(kPeriod) / static_cast<double>(cost_of(size));
}

/// All zeroes is a sampler that has not started.
class Sampler {
public:
    bool started() const { return state_ != 0; }

    /// The distance to the first mark, which is as if the marks had always been there.
    std::int64_t start(std::uint64_t seed) {
        state_ = seed | 1;
        for (;;) {  // a random point lies in a gap with a probability that grows with the gap's length
            const std::int64_t gap = next_distance();
            if (const auto point = static_cast<std::int64_t>(random() % (kPeriod * 3 / 2)); point < gap) return point;
        }
    }

    std::int64_t next_distance() { return static_cast<std::int64_t>(kPeriod / 2 + random() % (kPeriod + 1)); }

private:
    std::uint64_t random() {  // xorshift
        state_ ^= state_ << 13;
        state_ ^= state_ >> 7;
        state_ ^= state_ << 17;
        return state_ >> 16;
    }

    std::uint64_t state_;
};

}  // namespace memplace::record
