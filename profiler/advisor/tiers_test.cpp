#include <gmock/gmock.h>

#include "profiler/advisor/test_support.h"

namespace memplace::advisor {
namespace {

using testing::ElementsAre;

TEST(Tiers, KeepsTemporariesOutOfASlowTier) {
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, kGiB}, {Tier::kPm, kTiB}})),
                ElementsAre("fields: pool", "filter exchange: pool in dram", "particles: pool", ": pool"));
}

TEST(Tiers, SendsNoMoreToASlowTierThanItMust) {
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, 160 * kMiB}, {Tier::kPm, kTiB}})),
                ElementsAre("fields: pool", "filter exchange: pool in dram", "particles: pm", ": pool"));
}

TEST(Tiers, GivesHbmToAllThatFitsOrElseToTemporaries) {
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, kTiB}, {Tier::kHbm, kGiB}})),
                testing::Each(testing::EndsWith("pool in hbm")));
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, kTiB}, {Tier::kHbm, 64 * kMiB}})),
                ElementsAre("fields: pool", "filter exchange: pool in hbm", "particles: pool", ": pool"));
}

}  // namespace
}  // namespace memplace::advisor
