#include "interposer/arena/recycling.h"

#include <gtest/gtest.h>

#include <memory>

namespace memplace::arena {
namespace {

using Source = Recycling::Source;
using Fate = Recycling::Fate;

class Pool : public testing::Test {
protected:
    struct Round {
        Recycling::Grant grant;
        Fate fate;
    };

    /// One block's life, after a pause.
    Round round(Bytes size, Evidence evidence = {}, SiteKey site = 1, Nanoseconds pause = kMillisecond) {
        if (!recycling_) recycling_ = std::make_unique<Recycling>(placement, kUnlimited, false);
        now_ += pause;
        Use use{.requested = size, .site = site};
        const Recycling::Grant grant = recycling_->on_take(use, idle, kUnlimited, now_);
        use.is_mapped = grant.is_mapped;
        use.has_huge_faults = grant.is_trusted;
        return {grant, recycling_->on_free(use, size + 8 * kKiB, evidence, idle, now_)};
    }

    plan::Placement placement{.pool = true};
    Bytes idle = 0;

private:
    std::unique_ptr<Recycling> recycling_;
    Nanoseconds now_ = kSecond;
};

TEST_F(Pool, MapsABlockOnlyUntilOneOfItsSizeIsFreed) {
    const Round first = round(kMiB);
    EXPECT_TRUE(first.grant.is_mapped && first.grant.source == Source::kFresh && first.fate == Fate::kRelease);
    const Round second = round(kMiB, {}, 2);
    EXPECT_TRUE(!second.grant.is_mapped && second.grant.source == Source::kIdle && second.fate == Fate::kIdle);
    EXPECT_TRUE(round(2 * kMiB).grant.is_mapped);
}

TEST_F(Pool, KeepsTheLargestBlocksOnlyForASiteThatComesBackSoon) {
    EXPECT_EQ(round(kGiB).fate, Fate::kRelease);
    const Round second = round(kGiB);
    EXPECT_TRUE(second.grant.is_trusted && second.grant.is_mapped && second.fate == Fate::kIdle);
    const Round other_site = round(kGiB, {}, 2);
    EXPECT_TRUE(!other_site.grant.is_trusted && other_site.grant.source == Source::kFresh);
    EXPECT_EQ(round(kGiB, {}, 1, 5 * kSecond).fate, Fate::kRelease);
}

TEST_F(Pool, TrustsASiteEverMoreSlowlyOnceItHasTurnedSparse) {
    for (const int expected : {1, 2, 4, 8}) {
        int dense_rounds = 0;
        while (!round(kGiB).grant.is_trusted) ++dense_rounds;
        EXPECT_EQ(dense_rounds, expected);
        EXPECT_EQ(round(kGiB, {.is_dense = false}).fate, Fate::kRelease);
    }
}

TEST_F(Pool, GivesANewSiteNewPagesWhileItHoldsMoreThanGlibcWould) {
    round(kMiB);
    idle = kGiB;
    EXPECT_EQ(round(kMiB).grant.source, Source::kIdle);
    EXPECT_EQ(round(kMiB, {}, 2).grant.source, Source::kFresh);
}

TEST_F(Pool, LeavesTheNodesToFirstTouch) {
    placement.by_first_touch = true;
    round(kMiB, {.is_spread = true});
    const Round second = round(kMiB, {.is_spread = true});
    EXPECT_TRUE(second.grant.source == Source::kReserved && second.fate == Fate::kReserve);
    EXPECT_EQ(round(kMiB, {}, 2).grant.source, Source::kFresh);
    for (int turn = 0; turn < 3; ++turn) {
        const Round largest = round(kGiB, {.suits_huge_pages = false}, 3);
        EXPECT_TRUE(largest.grant.source == Source::kFresh && !largest.grant.is_trusted);
    }
}

TEST_F(Pool, WithoutZeroesKeepsEvenTheFirstBlock) {
    placement.zero = false;
    const Round first = round(kGiB);
    EXPECT_TRUE(!first.grant.is_mapped && first.fate == Fate::kIdle);
}

}  // namespace
}  // namespace memplace::arena
