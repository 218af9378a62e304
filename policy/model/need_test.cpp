#include "policy/model/need.h"

#include <gtest/gtest.h>

namespace memplace::model {
namespace {

constexpr Revisits kOwn{.all = 100, .by_others = 2};
constexpr Revisits kMixed{.all = 100, .by_others = 70};
constexpr Revisits kRare{.all = 2, .by_others = 2};
constexpr Host kTwoNodes{.nodes = 2, .room_for_copy = 1e9};

Evidence used(const RevisitsBySize& revisits, FirstTouch first_touch = FirstTouch::kByAnother) {
    return {.bytes = 1e8,
            .first_touch = first_touch,
            .samples = 1000,
            .threads = 4,
            .spans_nodes = true,
            .revisits = revisits};
}

Need need_of(const Evidence& evidence, const Host& host = kTwoNodes) {
    return decide(evidence, host).need;
}

TEST(Need, OwnPartsFollowTheirThreadsUnlessThoseTouchedThemFirst) {
    EXPECT_EQ(need_of(used({kOwn, kOwn, kRare})), Need::kFollow);
    EXPECT_EQ(need_of(used({kOwn, kOwn, kRare}, FirstTouch::kUnknown)), Need::kFollow);
    Evidence filled = used({kOwn, kOwn, kRare}, FirstTouch::kByItsUsers);
    EXPECT_EQ(need_of(filled), Need::kFirstTouch);
    filled.remote_share = 0.5;
    EXPECT_EQ(need_of(filled), Need::kFollow);
    filled.remote_share.reset();
    filled.revisits[0].filled = filled.revisits[0].filled_by_others = 5;
    EXPECT_EQ(need_of(filled), Need::kFollow);
}

TEST(Need, BlockIsOnlyForAnExactFit) {
    Evidence evidence = used({kOwn, kOwn, kOwn});
    evidence.sliced_share = 0.9;
    EXPECT_EQ(need_of(evidence), Need::kFollow);
    evidence.sliced_share = 0.99;
    EXPECT_EQ(need_of(evidence), Need::kBlock);
}

TEST(Need, WhatMayBePartitionedIsNeverReplicated) {
    EXPECT_EQ(need_of(used({kMixed, kMixed, kOwn})), Need::kFollow);
    EXPECT_EQ(decide(used({kMixed, kMixed, kRare}), kTwoNodes).reason, Reason::kSharingUnknown);
    Evidence random = used({kMixed, kMixed, kRare});
    random.scattered_share = 0.9;
    EXPECT_EQ(need_of(random), Need::kCopyForEachNode);
}

TEST(Need, WhatIsSharedIsReplicatedIfNothingSpeaksAgainstIt) {
    const Evidence table = used({kMixed, kMixed, kMixed});
    EXPECT_EQ(need_of(table), Need::kCopyForEachNode);
    EXPECT_EQ(need_of(table, {.nodes = 2, .room_for_copy = 1e7}), Need::kInterleave);
    EXPECT_EQ(need_of(table, {.nodes = 2, .room_for_copy = 1e9, .may_replicate = false}), Need::kInterleave);
    EXPECT_EQ(need_of(table, {.nodes = 1}), Need::kNothing);
    const auto with = [&](auto member, auto value) {
        Evidence changed = table;
        changed.*member = value;
        return need_of(changed);
    };
    EXPECT_EQ(with(&Evidence::is_written, true), Need::kInterleave);
    EXPECT_EQ(with(&Evidence::touched_share, 0.1), Need::kInterleave);
    EXPECT_EQ(with(&Evidence::unsteerable_share, 0.9), Need::kInterleave);
    EXPECT_EQ(with(&Evidence::cached_share, 0.99), Need::kNothing);
    EXPECT_EQ(with(&Evidence::samples, 5), Need::kNothing);
    EXPECT_EQ(with(&Evidence::is_short_lived, true), Need::kPool);
}

TEST(Need, RanksShareAnEqualTableOnlyIfItIsUsed) {
    EXPECT_EQ(need_of({.bytes = 1e8, .equal_share = 1, .samples = 10}, {.ranks = 4}), Need::kCopyForAllRanks);
    EXPECT_EQ(need_of({.bytes = 1e8, .equal_share = 1}, {.ranks = 4}), Need::kNothing);
}

TEST(SlowTierCost, DependentReadsAndWritesCostMost) {
    EXPECT_GT(slow_tier_cost({.dependent = 1}, 3), slow_tier_cost({.scattered = 1}, 3));
    EXPECT_GT(slow_tier_cost({.scattered = 1}, 3), slow_tier_cost({.streamed = 1}, 3));
    EXPECT_EQ(slow_tier_cost({.streamed = 1, .written = 1}, 3), 3 * slow_tier_cost({.streamed = 1}, 3));
    EXPECT_EQ(slow_tier_cost({}, 3), 0);
}

}  // namespace
}  // namespace memplace::model
