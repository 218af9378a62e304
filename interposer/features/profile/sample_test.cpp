#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <vector>

#include "interposer/features/profile/sharing.h"
#include "interposer/observe/sample/stall_estimator.h"
#include "interposer/os/memory.h"

namespace memplace::sample {
namespace {

TEST(WrittenLines, SharingIsFalseOnlyWhileTheBytesDiffer) {
    const auto lines = std::make_unique<WrittenLines>();
    const auto take_turns = [&](Address one, Address other) {
        for (int turn = 0; turn < 10; ++turn) {
            lines->is_falsely_shared(one, 8, 0);
            lines->is_falsely_shared(other, 8, 1);
        }
        return lines->is_falsely_shared(one, 8, 0);
    };
    EXPECT_TRUE(take_turns(0x1000, 0x1008));
    EXPECT_FALSE(take_turns(0x2000, 0x2004));
    EXPECT_FALSE(take_turns(0x3038, 0x3040));
}

TEST(Visits, OnlyPagesTellACyclicPartitionFromSharing) {
    const auto visits = std::make_unique<Visits>();
    const Range block{1 << 30, (1 << 30) + (64 << 20)};
    model::RevisitsBySize sum{};
    for (std::uint32_t burst = 1; burst < 4000; ++burst) {
        const Address offset = Hash().add(burst).value() % block.size();
        const auto thread = static_cast<std::uint32_t>(offset / 16384 % 2);
        const model::RevisitsBySize found = visits->visit({block.begin + offset, block, block.size(), thread, burst});
        for (std::size_t size = 0; size < sum.size(); ++size) sum[size] += found[size];
    }
    EXPECT_GT(model::shared_share(sum[1], 2), 0.8);
    EXPECT_EQ(model::shared_share(sum[2], 2), 0);
}

/// Of a loop of 16 rounds with one read in each.
model::Stalls stalls_of_loop(StallEstimator& estimator, Address start, Address stride, bool is_chained) {
    std::vector<Access> accesses(16);
    for (std::uint8_t round = 0; round < 16; ++round)
        accesses[round] = {1, start + round * stride, 8, true, false, false, is_chained ? round : std::uint8_t{1}};
    std::vector<Stall> stalls(accesses.size());
    estimator.estimate({accesses, 0, 0, 64}, stalls);
    model::Stalls sum;
    for (const Stall& stall : stalls) sum.add(stall.pattern, stall.writes, stall.time);
    return sum;
}

TEST(StallEstimator, AChaseWaitsLongestAndWhatRecursNotAtAll) {
    const auto estimator = std::make_unique<StallEstimator>();
    EXPECT_NEAR(stalls_of_loop(*estimator, 1 << 20, 8, false).streamed, 0.4, 0.1);
    EXPECT_GT(stalls_of_loop(*estimator, 2 << 20, 8192, false).scattered, 0.9);
    EXPECT_GT(stalls_of_loop(*estimator, 3 << 20, 8192, true).dependent, 0.98);
    EXPECT_EQ(stalls_of_loop(*estimator, 3 << 20, 8192, true).total(), 0);
    EXPECT_EQ(stalls_of_loop(*estimator, 4 << 20, 0, false).total(), 0);
}

TEST(StallEstimator, StreamsThatOneInstructionFollowsInTurnAreNotScattered) {
    std::vector<Access> accesses(9);
    for (Address round = 0; round < 9; ++round)
        accesses[round] = {1, (1 << 20) + round % 3 * 8192 + round / 3 * 8, 8, true, false, false};
    std::vector<Stall> stalls(accesses.size());
    std::make_unique<StallEstimator>()->estimate({accesses, 0, 0, 64}, stalls);
    for (const Stall& stall : stalls) EXPECT_TRUE(stall.pattern == model::Pattern::kStreamed && stall.time < 0.1);
}

}  // namespace
}  // namespace memplace::sample
