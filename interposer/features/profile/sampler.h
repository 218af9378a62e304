// Chooses the small blocks that a profile records, without bias. Pure arithmetic on one thread's state.
//
// Lay a thread's blocks end to end, each as long as its cost, and put marks along them at random distances of kPeriod
// on average. A block is recorded if a mark falls in it. One that could hold two is always recorded; any other with
// probability cost / kPeriod, and it then stands for kPeriod / cost of its kind.
//
// The cost is the size, so a site of 10 MB gets 600 samples. That alone would miscount a site whose bytes are in a few
// blocks and whose count is in the others, such as a growing vector. So a block costs more while its place of call has
// made few calls: the first 511 are all recorded, and then 128 or more in each doubling. Either way, the standard error
// of a count is at most 5.1%. Those counts of calls fade, so that a place that calls less than 250 times a second, as
// once in each iteration, is always recorded.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "interposer/site/caller.h"

namespace memplace::record {

inline constexpr Bytes kPeriod = 16 * kKiB;

/// All zeroes is a sampler that has not started.
class Sampler {
public:
    bool started() const { return state_ != 0; }

    /// Puts the first mark where it would be if the marks had always been there.
    void start(std::uint64_t seed) {
        state_ = seed | 1;
        do {  // a random point lies in a gap with a probability that grows with the gap's length
            to_next_mark_ = random() % (kPeriod * 3 / 2);
        } while (to_next_mark_ >= next_distance());
    }

    /// Passes over the block if it is not to be recorded. If it is, nothing changes, and `weigh` must be asked.
    [[gnu::always_inline]] bool skips(const site::Caller& caller, Bytes size) {
        std::uint32_t& calls = calls_[caller.hash(kPlaceBits)];
        const Bytes cost = cost_of(size, calls);
        if (cost >= kLeastDistance || cost > to_next_mark_) return false;
        to_next_mark_ -= cost;
        ++calls;
        return true;
    }

    /// How many blocks this one stands for; 0 if it is not to be recorded.
    float weigh(const site::Caller& caller, Bytes size) {
        if (skips(caller, size)) return 0;
        const Bytes cost = cost_of(size, calls_[caller.hash(kPlaceBits)]++);
        if (cost >= kLeastDistance) return 1;
        to_next_mark_ += next_distance() - cost;
        return static_cast<float>(kPeriod) / static_cast<float>(cost);
    }

    /// Call it after a block has been recorded.
    void fade(Nanoseconds now) {
        if (now < next_fading_) return;
        const Nanoseconds seconds = std::min<Nanoseconds>((now - next_fading_) / kSecond + 1, 31);
        if (next_fading_ != 0) {
            for (std::uint32_t& calls : calls_) calls >>= seconds;
        }
        next_fading_ = now + kSecond;
    }

private:
    static constexpr Bytes kLeastDistance = kPeriod / 2;
    /// A place of call is a return address at one depth of the stack. Those that share a counter count as one.
    static constexpr unsigned kPlaceBits = 12;

    static Bytes cost_of(Bytes size, std::uint32_t calls) {
        return std::max<Bytes>(size, (256 * kPeriod >> std::bit_width(calls | 1)) | 16);
    }
    Bytes next_distance() { return kLeastDistance + random() % (kPeriod + 1); }
    std::uint64_t random() {  // xorshift
        state_ ^= state_ << 13;
        state_ ^= state_ >> 7;
        state_ ^= state_ << 17;
        return state_ >> 16;
    }

    std::uint64_t state_;
    Bytes to_next_mark_;
    Nanoseconds next_fading_;
    std::array<std::uint32_t, 1U << kPlaceBits> calls_;
};

}  // namespace memplace::record
