#include <gtest/gtest.h>

#include <random>

#include "interposer/record/block_table.h"
#include "interposer/record/learner.h"
#include "interposer/record/sampler.h"

namespace memplace::record {
namespace {

/// What a new thread's sampler makes of `count` blocks of `size`, each after one of `other_size` from elsewhere.
double estimated_count(std::uint64_t seed, Bytes size, Bytes count, Bytes other_size) {
    Sampler sampler{};
    std::int64_t credit = sampler.start(seed);
    const auto is_sampled = [&](Bytes bytes) {
        credit -= cost_of(bytes);
        const bool hit = credit < 0;
        if (hit) credit += sampler.next_distance();
        return hit;
    };
    double estimate = 0;
    for (Bytes i = 0; i < count; ++i) {
        is_sampled(other_size);
        if (is_sampled(size)) estimate += weight_of(size);
    }
    return estimate;
}

TEST(Sampler, CountsASiteOf10MbWithin20Percent) {
    std::mt19937_64 seeds(1);
    for (const Bytes size : {Bytes{200}, Bytes{4032}, kSmallestUnsampled - 1}) {
        for (int run = 0; run < 30; ++run) {
            const Bytes count = 10'000'000 / size;
            // With the other block, a round is as long as the mean distance: the worst case for a regular sampler.
            EXPECT_NEAR(estimated_count(seeds(), size, count, kSmallestUnsampled - size) / static_cast<double>(count),
                        1, 0.2);
        }
    }
}

TEST(Sampler, HasNoBiasInShortThreads) {
    std::mt19937_64 seeds(2);
    double total = 0;
    for (int thread = 0; thread < 50'000; ++thread) total += estimated_count(seeds(), 1000, 10, 0);
    EXPECT_NEAR(total / 500'000, 1, 0.015);
}

constexpr Nanoseconds kLimit = 100;

TEST(Learner, IsLongUntilBlocksDieYoung) {
    Learner learner;
    learner.on_birth(0, kLimit);
    EXPECT_FALSE(learner.is_short_lived());
    learner.on_death(0, 50, kLimit);
    EXPECT_TRUE(learner.is_short_lived());
}

TEST(Learner, OneEarlyDeathAmongManyDoesNotCount) {
    Learner learner;
    for (int i = 0; i < 10; ++i) learner.on_birth(0, kLimit);
    learner.on_death(0, 50, kLimit);
    EXPECT_FALSE(learner.is_short_lived());
}

TEST(Learner, ChangesItsMindWhenLaterBlocksLiveOn) {
    Learner learner;
    learner.on_birth(0, kLimit);
    learner.on_death(0, 1, kLimit);
    learner.on_birth(1000, kLimit);
    EXPECT_TRUE(learner.is_short_lived()) << "a long pause between temporaries is no evidence";
    learner.on_birth(2000, kLimit);
    EXPECT_FALSE(learner.is_short_lived());
}

TEST(BlockTable, FindsEachBlockOnceAmongCollisions) {
    BlockTable table(2);
    for (Address address = 16; address <= 1600; address += 16) table.insert({.address = address, .size = address + 1});
    EXPECT_FALSE(table.take(8));
    for (Address step = 0; step < 100; ++step) {
        const Address address = (step * 37 % 100 + 1) * 16;
        EXPECT_EQ(table.take(address).value().size, address + 1);
        EXPECT_FALSE(table.take(address));
    }
    EXPECT_FALSE(table.may_hold(16));
}

}  // namespace
}  // namespace memplace::record
