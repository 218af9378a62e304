#include "interposer/api/tally/partition.h"

#include <gmock/gmock.h>

namespace memplace::tally {
namespace {

using testing::ElementsAre;

TEST(Partition, GivesEveryBinOneSlotOfOneHolder) {
    for (const std::int64_t bins : {1, 2, 7, 65'536, 65'537, 1'000'003}) {
        for (const int holders : {1, 2, 3, 8}) {
            const Partition partition(bins, holders);
            std::int64_t held = 0;
            for (int holder = 0; holder < holders; ++holder) {
                std::int64_t next_slot = 0;
                for (const Piece& piece : partition.pieces_of(holder)) {
                    EXPECT_EQ(piece.holder, holder);
                    EXPECT_EQ(piece.slot, next_slot);
                    next_slot += piece.count;
                    const Piece last = partition.piece_at(piece.bin + piece.count - 1, 1);
                    EXPECT_EQ(last.holder, holder);
                    EXPECT_EQ(last.slot, next_slot - 1);
                }
                EXPECT_EQ(partition.bins_of(holder), next_slot);
                held += next_slot;
            }
            EXPECT_EQ(held, bins);
        }
    }
}

TEST(Partition, SharesATerabyteEvenly) {
    constexpr std::int64_t kBins = 41'666'666'667;
    const Partition partition(kBins, 7);
    for (int holder = 0; holder < 7; ++holder) {
        EXPECT_NEAR(static_cast<double>(partition.bins_of(holder)), kBins / 7.0, Partition::kLongestStripe);
    }
    const Piece last = partition.piece_at(kBins - 1, 1);
    EXPECT_EQ(last.slot, partition.bins_of(last.holder) - 1);
    EXPECT_GT(last.slot, std::int64_t{1} << 32);
}

TEST(Partition, CutsARangeAtTheEndOfItsStripe) {
    EXPECT_EQ(Partition(100, 2).piece_at(45, 30).count, 5);
}

TEST(ChooseServers, GivesEachHostItsShare) {
    EXPECT_THAT(choose_servers({0, 0, 0, 0, 4, 4, 4, 4}, 2), ElementsAre(3, 7));
    EXPECT_THAT(choose_servers({0, 1, 0, 1, 0, 1, 0, 1}, 2), ElementsAre(6, 7));
}

TEST(ChooseServers, TakesAnyRatioAndSparesRankZero) {
    EXPECT_THAT(choose_servers({0, 0, 0}, 0), ElementsAre());
    EXPECT_THAT(choose_servers({0, 0, 0, 0, 0}, 2), ElementsAre(2, 4));
    EXPECT_THAT(choose_servers({0, 0, 0, 0}, 3), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace memplace::tally
