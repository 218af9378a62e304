#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "interposer/features/auto/conviction.h"
#include "interposer/features/auto/tier_balance.h"
#include "interposer/features/auto/write_watch.h"
#include "interposer/os/clock.h"

namespace memplace::automatic {
namespace {

TEST(ConvictionTest, WaitsLongerEachTimeThatItChanges) {
    Conviction<int> conviction{};
    Nanoseconds now = kSecond;
    const auto time_to_adopt = [&](int choice) {
        const Nanoseconds began = now;
        while (!conviction.consider(choice, now)) now += 10 * kMillisecond;
        return now - began;
    };
    EXPECT_EQ(time_to_adopt(1), 0U);
    const Nanoseconds first = time_to_adopt(2);
    EXPECT_GT(first, 0U);
    EXPECT_EQ(time_to_adopt(1), 2 * first);
    for (int flip = 0; flip < 100; ++flip) EXPECT_FALSE(conviction.consider(1 + flip % 2, now += first));
}

TEST(WriteWatchTest, SeesARewriteThatNoSampleHasSeenButNotOneWord) {
    std::vector<std::uint64_t> table(1 << 16, 1);
    std::vector<follow::Sample> reads;
    for (std::size_t word = 0; word < table.size(); word += 1024)
        reads.push_back({.address = address_of(&table[word])});
    WriteWatch watch{};
    Nanoseconds now = kSecond;
    const auto look = [&] { watch.look(reads, now += 300 * kMillisecond); };
    look();
    EXPECT_FALSE(watch.is_quiet(now));
    look();
    table[4 * 1024] = 2;
    look();
    EXPECT_TRUE(watch.is_quiet(now));
    std::ranges::fill(table, 3);
    look();
    EXPECT_TRUE(watch.is_written(now));
    for (int round = 0; round < 8; ++round) look();
    EXPECT_TRUE(watch.is_quiet(now));
}

/// Eighty units, of which the first twenty start in the fast tier.
class TierBalanceTest : public testing::Test, public TierPair {
protected:
    static constexpr Address kHeap = kTiB;
    static constexpr unsigned kUnits = 80;

    Bytes unit() const override { return kMiB; }
    const NodeSet& fast_nodes() const override { return fast_nodes_; }
    Address object_at(Address address) const override { return address < kHeap + object_starts_at_ * kMiB ? 1 : 2; }
    void for_each_run(bool in_fast_tier, Callback<Range> each) override {
        for (unsigned index = 0; index < kUnits; ++index) {
            if (is_fast_[index] == in_fast_tier) each({kHeap + index * kMiB, kHeap + (index + 1) * kMiB});
        }
    }
    Exchange exchange(Range hot, Range cold) override {
        std::swap(is_fast_[(hot.begin - kHeap) / kMiB], is_fast_[(cold.begin - kHeap) / kMiB]);
        ++exchanges_;
        return {.bytes = kMiB};
    }

    void SetUp() override { std::fill_n(is_fast_.begin(), 20, true); }

    /// The units from `first` up to `end` are used `times` as much as the others. `slowdown` is that of the slow tier.
    void run(unsigned first, unsigned end, double times, unsigned samples, double slowdown = 1) {
        for (unsigned batch = 0; batch < samples / 200; ++batch) {
            std::vector<double> weights(kUnits);
            for (unsigned index = 0; index < kUnits; ++index)
                weights[index] = (first <= index && index < end ? times : 1) * (is_fast_[index] ? 1 : slowdown);
            std::discrete_distribution<unsigned> choose(weights.begin(), weights.end());
            for (int sample = 0; sample < 200; ++sample) {
                const unsigned index = choose(random_);
                balance_.see({.address = kHeap + index * kMiB, .weight = 4'000'000}, is_fast_[index] ? 0 : 1);
            }
            balance_.tend(now_ += 100 * kSecond);
        }
    }
    auto fast_among(unsigned first, unsigned end) { return std::count(&is_fast_[first], &is_fast_[end - 1] + 1, true); }

    NodeSet fast_nodes_{0};
    std::array<bool, kUnits> is_fast_{};
    unsigned object_starts_at_ = 0;  ///< the second one
    unsigned exchanges_ = 0;
    std::mt19937 random_{1};
    Nanoseconds now_ = os::now();
    TierBalance balance_{*this};
};

TEST_F(TierBalanceTest, GivesTheFastTierToWhatIsHotAndThenToWhatIsHotNext) {
    run(60, 80, 10, 2000);
    EXPECT_EQ(fast_among(60, 80), 20);
    run(30, 50, 10, 3000);
    EXPECT_EQ(fast_among(30, 50), 20);
    EXPECT_LE(exchanges_, 42U);
}

TEST_F(TierBalanceTest, TellsObjectsApartWhoseUnitsAloneWouldNeedMoreSamples) {
    object_starts_at_ = 60;
    run(60, 80, 1.75, 2000);
    EXPECT_EQ(fast_among(60, 80), 20);
}

TEST_F(TierBalanceTest, NoticesANewPhaseThoughSomeOfItsUnitsComeInAtOnce) {
    run(60, 75, 1000, 1000);
    run(30, 45, 1000, 1000);
    EXPECT_EQ(fast_among(30, 45), 15);
}

TEST_F(TierBalanceTest, LeavesEqualUnitsWhereTheyAre) {
    run(0, 0, 1, 40'000);
    EXPECT_LE(exchanges_, 4U);
}

TEST_F(TierBalanceTest, SettlesThoughWhatIsSlowSeemsHotter) {
    run(0, 0, 1, 150'000, 2.5);
    const unsigned settled = exchanges_;
    run(0, 0, 1, 50'000, 2.5);
    EXPECT_LE(exchanges_ - settled, 1U);
}

}  // namespace
}  // namespace memplace::automatic
