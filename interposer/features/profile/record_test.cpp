#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "interposer/features/profile/block_table.h"
#include "interposer/features/profile/learner.h"
#include "interposer/features/profile/sampler.h"

namespace memplace::record {
namespace {

/// The estimated count over the true one, for a site that makes `rounds` of `sizes` in a thread that is busy elsewhere.
double count_ratio(std::uint64_t seed, const std::vector<Bytes>& sizes, Bytes rounds) {
    Sampler sampler{};
    sampler.start(seed);
    double estimate = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
        for (const Bytes size : sizes) {
            sampler.weigh({0x1000, 0x7000}, kPeriod / 4);  // a divisor of the period would trap a regular sampler
            estimate += sampler.weigh({0x2000, 0x7000}, size);
        }
    }
    return estimate / static_cast<double>(rounds * sizes.size());
}

TEST(Sampler, CountsASiteOf10MbWithin20PercentWhateverItsSizes) {
    std::vector<Bytes> growing_vector;
    for (Bytes size = 8; size <= 16 * kKiB; size *= 2) growing_vector.push_back(size);
    std::vector<Bytes> one_large_among_tiny(8000, 16);
    one_large_among_tiny.push_back(10'000'000);

    std::mt19937_64 seeds(1);
    for (const std::vector<Bytes>& sizes : {{400}, {4096}, {8191}, {1, 8000}, growing_vector, one_large_among_tiny}) {
        const Bytes rounds = 10'000'000 / std::accumulate(sizes.begin(), sizes.end(), Bytes{0}) + 1;
        double total = 0;
        for (int run = 0; run < 50; ++run) {
            const double ratio = count_ratio(seeds(), sizes, rounds);
            EXPECT_NEAR(ratio, 1, 0.2) << sizes.size() << " sizes from " << sizes[0];
            total += ratio;
        }
        EXPECT_NEAR(total / 50, 1, 0.02) << "it has no bias";
    }
}

TEST(Sampler, RecordsFewOfManySmallBlocks) {
    Sampler sampler{};
    sampler.start(1);
    int recorded = 0;
    for (int i = 0; i < 1'000'000; ++i) recorded += sampler.weigh({}, 32) > 0 ? 1 : 0;
    EXPECT_LT(recorded, 4000);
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

TEST(Learner, OneEarlyDeathBeforeManyDoesNotCountEither) {
    Learner learner;
    learner.on_birth(0, kLimit);
    learner.on_death(0, 1, kLimit);
    for (int i = 0; i < 10; ++i) learner.on_birth(2, kLimit);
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

TEST(BlockTable, TellsAWatchedBlockFromItsNeighbours) {
    BlockTable table(8);
    for (const Address address : {1024U, 1056U, 1088U}) table.insert({.address = address});
    EXPECT_TRUE(table.take(1056));
    for (Address address = 1024; address < 1152; address += 16)
        EXPECT_EQ(table.may_hold(address), address == 1024 || address == 1088) << address;
}

}  // namespace
}  // namespace memplace::record
