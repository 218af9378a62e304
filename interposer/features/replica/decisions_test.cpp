#include <gtest/gtest.h>

#include <vector>

#include "interposer/features/replica/arrangement.h"
#include "interposer/features/replica/spare_memory.h"
#include "interposer/features/replica/write_history.h"

namespace memplace::replica {
namespace {

/// Three sockets, each with fast memory (4 to 6) beside its DRAM.
constexpr std::array<plan::CopyHome, 3> kHomes{{{4, 0}, {5, 1}, {6, 2}}};

std::vector<Place> places_for(Situation situation, std::initializer_list<Node> full = {}) {
    for (const Node node : full) note_full(kHomes, node, situation);
    const Arrangement arrangement = arrange(kHomes, situation);
    return {arrangement.places().begin(), arrangement.places().end()};
}

TEST(Arrangement, CopiesAreMadeOnlyWhereThreadsRun) {
    EXPECT_EQ(places_for({0b010, true}), (std::vector<Place>{{{5}, 0, 0b010}}));
    EXPECT_EQ(places_for({0b110, true}), (std::vector<Place>{{{5}, 0, 0b011}, {{6}, 0, 0b100}}));
}

TEST(Arrangement, AFullNodeGivesWayToTheSecondAndThenToAnotherCopy) {
    EXPECT_EQ(places_for({0b011, true}, {5}), (std::vector<Place>{{{4}, 0, 0b101}, {{1}, 0, 0b010}}));
    EXPECT_EQ(places_for({0b111, true}, {5, 1}), (std::vector<Place>{{{4}, 0, 0b011}, {{6}, 0, 0b100}}));
}

TEST(Arrangement, WhatCannotBeReplicatedIsInterleaved) {
    EXPECT_EQ(places_for({0b101, false}), (std::vector<Place>{{{4, 6}, 0, 0b101}}));
    EXPECT_EQ(places_for({0b011, true}, {5, 1}), (std::vector<Place>{{{1, 4}, 0, 0b011}}));
}

TEST(WriteHistory, AFewLaterWritesLeaveDataSealedWithinThreeSeconds) {
    WriteHistory history{};
    for (int rewrite = 0; rewrite <= 5; ++rewrite) {
        for (int write = 0; write < 20; ++write) {
            EXPECT_LE(history.rest() + history.quiet_needed(false), 2200 * kMillisecond);
            history.note_write_while_watched();
        }
        history.note_write_while_sealed(kSecond);
    }
    EXPECT_TRUE(history.keeps_being_written());
    EXPECT_GE(history.quiet_needed(true), 6 * kSecond);
    history.note_write_while_sealed(60 * kSecond);
    EXPECT_LT(history.quiet_needed(true), kSecond);
}

TEST(SpareMemory, LeavesRoomForWhatTheProgramHasNotTouchedYet) {
    EXPECT_EQ(spare_of(10 * kGiB, 4 * kGiB, kGiB), 6 * kGiB);
    EXPECT_EQ(spare_of(10 * kGiB, 11 * kGiB, kGiB), 0U);
}

TEST(SpareMemory, DoesNotCountOnWhatCouldNeverFit) {
    EXPECT_EQ(spare_of(10 * kGiB, 100 * kGiB, kGiB), 10 * kGiB);
}

}  // namespace
}  // namespace memplace::replica
