#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

#include "interposer/features/follow/attention.h"
#include "interposer/features/follow/layout.h"
#include "interposer/features/follow/sample_store.h"

namespace memplace::follow {
namespace {

using UserAt = std::function<Group(std::uint64_t offset)>;

class LayoutTest : public testing::Test {
protected:
    /// `noise` is the share of samples that come from group 0 wherever they lie, as those of a serial loop do.
    Layout lay_out(Bytes size, std::size_t count, const UserAt& user_at, double noise = 0, Meetings of_site = {}) {
        object_ = {kTiB + 12 * kKiB, kTiB + 12 * kKiB + size};
        samples_.clear();
        while (samples_.size() < count) {
            const std::uint64_t offset = random_() % size;
            const Group group = std::bernoulli_distribution(noise)(random_) ? Group{0} : user_at(offset);
            samples_.push_back({.address = object_.begin + offset, .time = samples_.size(), .group = group});
        }
        std::ranges::sort(samples_, {}, &Sample::address);
        folded_.resize(count);
        switches_.resize(count);
        states_.resize(count);
        parts_.resize(count);
        return Layout::of(object_, samples_, of_site, {folded_, switches_, states_, parts_});
    }

    struct Score {
        double right = 0;
        double wrong = 0;
    };
    Score score(const Layout& layout, const UserAt& user_at) {
        constexpr int kProbes = 4000;
        Score found;
        for (int probe = 0; probe < kProbes; ++probe) {
            const std::uint64_t offset = random_() % object_.size();
            const Group user = layout.user_of(object_.begin + offset);
            if (user != kUnknownGroup) (user == user_at(offset) ? found.right : found.wrong) += 1.0 / kProbes;
        }
        return found;
    }

    Group anyone() { return static_cast<Group>(random_() % 2); }

    std::mt19937_64 random_{1};
    Range object_;
    std::vector<Sample> samples_;
    std::vector<Sample> folded_;
    std::vector<std::uint64_t> switches_;
    std::vector<Group> states_;
    std::vector<Layout::Part> parts_;
};

TEST_F(LayoutTest, FindsContiguousPartsOfAnySizeFromFewSamples) {
    for (const Bytes size : {16 * kMiB, 64 * kGiB}) {
        const UserAt quarters = [&](std::uint64_t offset) { return static_cast<Group>(offset / (size / 4)); };
        const Score found = score(lay_out(size, 400, quarters), quarters);
        EXPECT_GT(found.right, 0.95);
        EXPECT_LT(found.wrong, 0.001);
    }
}

TEST_F(LayoutTest, FindsACyclicPartitionWithFewerSamplesThanBlocks) {
    for (const unsigned groups : {2U, 3U, 8U}) {
        for (const Bytes block : {Bytes{80'000}, 64 * kKiB, kMiB}) {
            const UserAt in_turn = [&](std::uint64_t offset) { return static_cast<Group>(offset / block % groups); };
            const Layout layout = lay_out(2 * kGiB, 2000, in_turn);
            EXPECT_NEAR(layout.period() / static_cast<double>(block * groups), 1, 1e-3);
            EXPECT_GT(score(layout, in_turn).right, 0.95) << groups << " groups, blocks of " << block;
        }
    }
}

TEST_F(LayoutTest, FindsBoxesThatAreDealtOutAtRandom) {
    std::vector<Group> owners(128);
    std::ranges::generate(owners, [&] { return anyone(); });
    const UserAt by_box = [&](std::uint64_t offset) { return owners[offset / (256 * kKiB)]; };
    const Score found = score(lay_out(32 * kMiB, 4000, by_box), by_box);
    EXPECT_GT(found.right, 0.95);
    EXPECT_LT(found.wrong, 0.002);
}

TEST_F(LayoutTest, GuessesAtBoundariesOnlyWhileMuchIsRemote) {
    std::vector<Group> owners(128);
    std::ranges::generate(owners, [&] { return anyone(); });
    const UserAt by_box = [&](std::uint64_t offset) { return owners[offset / (256 * kKiB)]; };
    Layout layout = lay_out(32 * kMiB, 1600, by_box);
    layout.guess_boundaries(0.01);
    EXPECT_LT(score(layout, by_box).right, 0.95);
    layout.guess_boundaries(0.5);
    EXPECT_GT(score(layout, by_box).right, 0.95);
}

TEST_F(LayoutTest, IsNotMisledByStraySamples) {
    const UserAt halves = [](std::uint64_t offset) { return static_cast<Group>(offset / (32 * kMiB)); };
    const Score found = score(lay_out(64 * kMiB, 2000, halves, 0.05), halves);
    EXPECT_GT(found.right, 0.9);
    EXPECT_LT(found.wrong, 0.005);
}

TEST_F(LayoutTest, CallsAPartSharedOnlyOnceGroupsHaveMetOnItsPages) {
    const UserAt at_random = [&](std::uint64_t) { return anyone(); };
    const UserAt shared = [](std::uint64_t) { return kSeveralGroups; };
    const Score early = score(lay_out(4 * kGiB, 300, at_random), shared);
    EXPECT_EQ(early.right, 0);
    EXPECT_LT(early.wrong, 0.1);  // by chance, some neighbours are of one group
    EXPECT_GT(score(lay_out(64 * kMiB, 2000, at_random), shared).right, 0.95);

    const auto half_shared = [&](Group second) {
        return [second, this](std::uint64_t offset) {
            return offset < 32 * kMiB ? Group{1} : second == kSeveralGroups ? second : anyone();
        };
    };
    EXPECT_GT(score(lay_out(64 * kMiB, 2000, half_shared(0)), half_shared(kSeveralGroups)).right, 0.95);
}

TEST_F(LayoutTest, GivesASmallBlockAwayOnTwoSamplesOnlyIfItsSitesBlocksHaveOneUserEach) {
    const UserAt second = [](std::uint64_t) { return Group{1}; };
    const Meetings one_each{.neighbours = 100, .across_groups = 2};
    EXPECT_EQ(score(lay_out(200 * kKiB, 1, second, 0, one_each), second).right, 0);
    EXPECT_GT(score(lay_out(200 * kKiB, 2, second, 0, one_each), second).right, 0.999);
    EXPECT_EQ(score(lay_out(200 * kKiB, 4, second, 0, {.neighbours = 100, .across_groups = 50}), second).right, 0);
}

class SampleStoreTest : public testing::Test {
protected:
    void work(std::initializer_list<std::pair<std::uint16_t, Group>> threads, unsigned ticks) {
        for (; ticks > 0; --ticks) {
            now_ += 4 * kMillisecond;
            for (const auto& [thread, group] : threads) {
                Sample sample{.address = random_(), .time = now_, .thread = thread, .group = group};
                store_.add(sample, 4 * kMillisecond);
            }
        }
    }

    std::mt19937_64 random_{1};
    Nanoseconds now_ = kSecond;
    SampleStore store_;
};

TEST_F(SampleStoreTest, ForgetsASerialFillOnceThreadsAreAtWork) {
    work({{1, 0}}, 100);
    EXPECT_EQ(store_.update(now_).size(), 100U);
    work({{2, 1}, {1, 0}}, 10);
    const std::span kept = store_.update(now_);
    EXPECT_EQ(kept.size(), 20U);
    EXPECT_TRUE(std::ranges::is_sorted(kept, {}, &Sample::address));
}

TEST_F(SampleStoreTest, ThreadsWhoseSamplesAreRareStillWorkTogether) {
    constexpr Nanoseconds kGap = 700 * kMillisecond;
    for (unsigned turn = 1; turn <= 8; ++turn) {
        Sample sample{.time = kGap * turn, .weight = kGap, .thread = static_cast<std::uint16_t>(1 + turn % 2)};
        EXPECT_TRUE(store_.add(sample, 64 * kMillisecond));
        EXPECT_EQ(sample.is_serial, turn == 1);
    }
}

TEST_F(SampleStoreTest, ForgetsWhatAThreadDidBeforeItMoved) {
    work({{1, 0}, {2, 0}}, 50);
    store_.update(now_);
    work({{1, 0}, {2, 1}}, 5);
    EXPECT_EQ(std::ranges::count(store_.update(now_), 2, &Sample::thread), 5);
}

TEST_F(SampleStoreTest, KeepsTheNewestSamplesWhenItIsFull) {
    for (int round = 0; round < 12; ++round) {
        for (int burst = 0; burst < 300; ++burst) {
            now_ += kMillisecond / 100;
            for (std::uint16_t thread = 0; thread < 100; ++thread) {
                Sample sample{.address = random_(), .time = now_, .thread = thread};
                store_.add(sample, 4 * kMillisecond);
            }
        }
        const std::span kept = store_.update(now_);
        ASSERT_LE(kept.size(), SampleStore::kCapacity);
        ASSERT_EQ(std::ranges::count(kept, now_, &Sample::time), 100);
    }
}

TEST(AttentionSpanTest, GoesQuietWhenAllIsLocalAndWakesWhenThatEnds) {
    Nanoseconds now = kSecond;
    AttentionSpan span(now);
    const auto run = [&](Nanoseconds duration, unsigned astray_in_ten) {
        bool has_woken = false;
        for (const Nanoseconds end = now + duration; now < end;) {
            now += span.round_interval();
            for (unsigned sample = 0; sample < 30; ++sample) span.see(sample % 10 < astray_in_ten);
            has_woken |= span.review(now) != 0;
        }
        return has_woken;
    };
    EXPECT_FALSE(run(3 * kSecond, 0));
    EXPECT_TRUE(span.is_quiet());
    EXPECT_TRUE(run(3 * kSecond, 5));
    EXPECT_EQ(span.attention().tick, 4 * kMillisecond);
    EXPECT_FALSE(run(25 * kSecond, 5));  // nothing has come of it
    EXPECT_TRUE(span.is_quiet());
}

TEST(AttentionSpanTest, WaitsForSamplesThatComeSlowlyButNotForEver) {
    Nanoseconds now = kSecond;
    AttentionSpan span(now);
    const auto run = [&](Nanoseconds duration) {
        for (const Nanoseconds end = now + duration; now < end; now += kSecond / 4) {
            span.see(false);
            span.review(now);
        }
    };
    run(8 * kSecond);
    EXPECT_EQ(span.attention().tick, 4 * kMillisecond);
    run(5 * kSecond);
    EXPECT_TRUE(span.is_quiet());
}

}  // namespace
}  // namespace memplace::follow
