#include <gmock/gmock.h>

#include <vector>

#include "policy/collectives/choose.h"
#include "policy/collectives/race.h"
#include "policy/collectives/tree.h"

namespace memplace::collectives {
namespace {

using testing::ElementsAre;

std::vector<int> parents_in(const Tree& tree) {
    std::vector<int> parents;
    parents.reserve(static_cast<std::size_t>(tree.size()));
    for (int rank = 0; rank < tree.size(); ++rank) parents.push_back(tree.parent(rank));
    return parents;
}

TEST(Tree, HasThePapersShapesWithinOneDomain) {
    const std::vector<Location> ranks(8);
    EXPECT_THAT(parents_in(Tree::of_degree(ranks, 3)), ElementsAre(kNoRank, 0, 0, 0, 1, 1, 1, 2));
    EXPECT_THAT(parents_in(Tree::binomial(ranks)), ElementsAre(kNoRank, 0, 0, 1, 0, 1, 2, 3));
    EXPECT_THAT(parents_in(Tree::tournament(ranks)), ElementsAre(kNoRank, 0, 0, 2, 0, 4, 4, 6));
}

TEST(Tree, EntersEachDomainOnce) {
    // Dealt round-robin over 2 packages, 4 nodes and 8 caches.
    std::vector<Location> ranks(64);
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        for (std::size_t level = 0; level < 3; ++level) {
            ranks[rank][level] = static_cast<std::uint16_t>(1 + rank % (2U << level));
        }
    }
    for (const Tree& tree : {Tree::of_degree(ranks, 4), Tree::binomial(ranks), Tree::tournament(ranks)}) {
        std::vector<int> crossings(3);
        for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
            const Location& above = ranks[static_cast<std::size_t>(tree.parent(static_cast<int>(rank)))];
            for (std::size_t level = 0; level < 3; ++level) crossings[level] += above[level] != ranks[rank][level];
        }
        EXPECT_THAT(crossings, ElementsAre(1, 3, 7));
    }
}

TEST(Tree, LeadsToAnyRank) {
    const Tree tree = Tree::of_degree(std::vector<Location>(7), 2);
    EXPECT_EQ(tree.towards(3, 6), 1);
    EXPECT_EQ(tree.towards(1, 6), 0);
    EXPECT_EQ(tree.towards(0, 6), 2);
    EXPECT_EQ(tree.towards(2, 6), 6);
    EXPECT_EQ(tree.towards(6, 6), kNoRank);
}

TEST(Choose, TakesTheFirstChoiceThatFitsAndThenTheDefault) {
    Settings settings;
    const std::array choices = {Choice{.algorithm = Algorithm::kCentralized, .max_bytes = 64},
                                Choice{.algorithm = Algorithm::kLibrary, .min_ranks = 5},
                                Choice{.algorithm = Algorithm::kSingleCopy, .max_ranks = 3}};
    settings.choices[index_of(Collective::kBroadcast)] = choices;
    const auto broadcast = [&](Shape shape, std::uint64_t bytes) {
        return choose(settings, Collective::kBroadcast, shape, {bytes});
    };
    EXPECT_EQ(broadcast({.ranks = 5}, 64), Algorithm::kCentralized);
    EXPECT_EQ(broadcast({.ranks = 5}, 65), Algorithm::kLibrary);
    EXPECT_EQ(broadcast({.ranks = 3, .single_copy = true}, 65), Algorithm::kSingleCopy);
    EXPECT_EQ(broadcast({.ranks = 3}, 65), Algorithm::kPipelined);
    EXPECT_EQ(broadcast({.ranks = 4, .single_copy = true}, 65), Algorithm::kPipelined);
    EXPECT_NE(fingerprint(settings), fingerprint(Settings{}));
}

TEST(Choose, OnACrowdedHostLeavesLargeMessagesToALibraryThatYields) {
    Shape shape{.ranks = 4, .crowded = true, .single_copy = true};
    EXPECT_EQ(choose({}, Collective::kAllgather, shape, {1 << 20}), Algorithm::kFlat);
    shape.library_yields = true;
    EXPECT_EQ(choose({}, Collective::kAllgather, shape, {1 << 20}), Algorithm::kLibrary);
    EXPECT_EQ(choose({}, Collective::kAllgather, shape, {1 << 10}), Algorithm::kFlat);
}

TEST(Choose, LeavesLargeMessagesWithGapsToALibraryThatStreamsThem) {
    const Shape shape{.ranks = 4, .library_streams = true};
    EXPECT_TRUE(gaps_matter({}, Collective::kBroadcast, shape, 1 << 20));
    EXPECT_FALSE(gaps_matter({}, Collective::kBroadcast, shape, 1 << 10));
    EXPECT_FALSE(gaps_matter({}, Collective::kBroadcast, {.ranks = 4}, 1 << 20));
    EXPECT_EQ(choose({}, Collective::kBroadcast, shape, {.bytes = 1 << 20, .has_gaps = true}), Algorithm::kLibrary);
    EXPECT_EQ(
        choose({}, Collective::kAllgather, {.ranks = 4, .single_copy = true}, {.bytes = 1 << 20, .has_gaps = true}),
        Algorithm::kFlat);

    Settings settings;
    const std::array choices = {Choice{.algorithm = Algorithm::kPipelined}};
    settings.choices[index_of(Collective::kBroadcast)] = choices;
    EXPECT_FALSE(gaps_matter(settings, Collective::kBroadcast, shape, 1 << 20));
    EXPECT_TRUE(gaps_matter(settings, Collective::kAllgather, shape, 1 << 20));
}

TEST(Choose, DefaultsAreAlgorithmsOfTheirCollective) {
    const Settings settings;
    for (const Collective collective : kCollectives) {
        for (const int ranks : {2, 3, 8, 9, 256}) {
            for (int flags = 0; flags < 8; ++flags) {
                const Shape shape{ranks, (flags & 1) != 0, (flags & 2) != 0, (flags & 4) != 0};
                for (std::uint64_t bytes = 1; bytes < std::uint64_t{1} << 34; bytes *= 8) {
                    const Algorithm algorithm = choose(settings, collective, shape, {bytes});
                    ASSERT_EQ(find_algorithm(collective, name_of(algorithm)), algorithm);
                    ASSERT_TRUE(shape.single_copy || algorithm != Algorithm::kSingleCopy);
                }
            }
        }
    }
}

TEST(Cost, CountsTransfersOnTheCriticalPath) {
    const auto barrier = [](Algorithm algorithm, std::size_t ranks) {
        return critical_transfers(Collective::kBarrier, algorithm, std::vector<Location>(ranks), 2);
    };
    // A write and a read on the way in, and again on the way out.
    EXPECT_EQ(barrier(Algorithm::kTree, 2), 4);
    EXPECT_EQ(barrier(Algorithm::kCentralized2, 2), 4);
    // Each of two levels has a write and two reads going up, and two writes and a read going down.
    EXPECT_EQ(barrier(Algorithm::kTree, 7), 12);
    EXPECT_EQ(barrier(Algorithm::kDissemination, 64), 12);
    EXPECT_EQ(barrier(Algorithm::kDissemination, 65), 14);
    EXPECT_EQ(barrier(Algorithm::kLibrary, 2), std::nullopt);
}

TEST(RaceTest, GivesNearlyAllCallsToTheFasterWayAndNoticesAChange) {
    Race race;
    const auto library_share = [&](Nanoseconds ours, Nanoseconds library) {
        int calls = 0;
        for (int call = 0; call < 10'000; ++call) {
            const Race::Leg leg = race.next_leg(kMiB);
            if (leg.is_timed) race.note(leg, leg.is_librarys ? library : ours);
            if (leg.is_last) race.decide(race.best());
            calls += leg.is_librarys ? 1 : 0;
        }
        return calls / 10'000.0;
    };
    EXPECT_LT(library_share(100, 200), 0.01);
    EXPECT_GT(library_share(200, 100), 0.9);
}

}  // namespace
}  // namespace memplace::collectives
