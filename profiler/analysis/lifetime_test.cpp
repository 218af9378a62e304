#include "profiler/analysis/lifetime.h"

#include <gtest/gtest.h>

#include "profiler/analysis/made_up_profile.h"

namespace memplace::analysis {
namespace {

bool is_short(const std::vector<Blocks>& blocks) {
    MadeUpProfile made;
    const SiteId id = made.allocate({"f"}, blocks);
    return short_lived_sites(made.profile).at(id);
}

TEST(Lifetime, ShortIsWithinATenthOfTheRun) {
    EXPECT_TRUE(is_short({{.life = 1}}));
    EXPECT_TRUE(is_short({{.life = MadeUpProfile::kRun / 13}}));
    EXPECT_FALSE(is_short({{.life = MadeUpProfile::kRun / 8}}));
    EXPECT_FALSE(is_short({{.life = Blocks::kForever}}));
}

TEST(Lifetime, GoesByBytesNotByBlocks) {
    EXPECT_FALSE(is_short({{1000, 16, 1, 1}, {1, kMiB}}));
    EXPECT_TRUE(is_short({{1000, 16}, {10, kMiB, 1, 1}}));
}

TEST(Lifetime, ABufferThatIsReplacedEachStepIsShortThoughTheLastIsNeverFreed) {
    EXPECT_TRUE(is_short({{19, kMiB, MadeUpProfile::kRun / 20, 1}, {1, kMiB}}));
}

TEST(Lifetime, AGrowingArrayIsLong) {
    for (const auto& [factor, step] : {std::pair(2.0, Bytes{0}), {1.5, 0}, {1.125, 0}, {1.0, kMiB}}) {
        std::vector<Blocks> copies{{1, kMiB, 1000}};
        while (copies.size() < 30) {
            copies.push_back({1, static_cast<Bytes>(static_cast<double>(copies.back().size) * factor) + step, 1000});
        }
        copies.back().life = MadeUpProfile::kRun - kSecond;
        EXPECT_FALSE(is_short(copies)) << factor;
        copies.back().life = 1000;
        EXPECT_TRUE(is_short(copies)) << factor;
    }
}

TEST(Lifetime, SoIsOneThatGrowsOnlyALittle) {
    EXPECT_FALSE(
        is_short({{1, 26 * kMiB, 1}, {1, 27 * kMiB, 1}, {1, 28 * kMiB, 1}, {1, 29 * kMiB, 1}, {1, 30 * kMiB}}));
}

TEST(Lifetime, EachProcessIsMeasuredByItsOwnRun) {
    MadeUpProfile made;
    made.start().duration = 1000 * kSecond;
    const SiteId in_long_run = made.allocate({"f"}, {{.life = 5 * kSecond}});
    made.start();
    const SiteId in_short_run = made.allocate({"g"}, {{.life = 5 * kSecond}});
    EXPECT_EQ(short_lived_sites(made.profile), (std::map<SiteId, bool>{{in_long_run, true}, {in_short_run, false}}));
}

}  // namespace
}  // namespace memplace::analysis
