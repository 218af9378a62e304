#include "interposer/api/tally/store.h"

#include <gtest/gtest.h>

#include <cmath>

namespace memplace::tally {
namespace {

void add_one(Store& store, std::int64_t slot, double score) {
    store.add(slot, {&score, 1});
}

TEST(Store, SquaresABatchsTotalNotItsScores) {
    Store store(1);
    add_one(store, 0, 1);
    add_one(store, 0, 2);
    store.close_batch();
    add_one(store, 0, 4);  // before anything was folded
    store.close_batch();
    store.fold(0, 1);
    EXPECT_EQ(store.sums(0, 1)[0].sum, 7);
    EXPECT_EQ(store.sums(0, 1)[0].squares, 25);
}

TEST(Store, FoldsInSmallStepsAndLeavesTheOpenBatchAlone) {
    constexpr std::int64_t kBins = 100 * Store::kBlockBins + 1;
    Store store(kBins);
    store.add(0, std::vector<double>(kBins, 3));
    store.close_batch();
    add_one(store, 5, 100);

    ASSERT_TRUE(store.fold_some());
    EXPECT_EQ(store.sums(kBins - 1, 1)[0].sum, 0);
    while (store.fold_some()) continue;
    for (const Sums& bin : store.sums(0, kBins)) ASSERT_EQ(bin.squares, 9);
}

TEST(Estimate, IsTheMeanAndItsStandardError) {
    const Estimate of_1_2_6 = estimate({9, 41}, 3);
    EXPECT_EQ(of_1_2_6.mean, 3);
    EXPECT_DOUBLE_EQ(of_1_2_6.standard_error, std::sqrt(7.0 / 3));
}

TEST(Estimate, ClaimsNoPrecisionThatItLacks) {
    EXPECT_TRUE(std::isnan(estimate({5, 25}, 1).standard_error));
    EXPECT_TRUE(std::isinf(estimate({1e200, INFINITY}, 2).standard_error));
    EXPECT_EQ(estimate({3, std::nextafter(3.0, 0.0)}, 3).standard_error, 0);
}

}  // namespace
}  // namespace memplace::tally
