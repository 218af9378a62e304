#include "tools/collectives/tuning.h"

#include <gmock/gmock.h>

namespace memplace::collectives {
namespace {

TEST(Tuning, ReadsTimingsAmongALaunchersLines) {
    const auto timings = parse_timings("a warning 1 2 3\nreduce 4 64 300.0 100.0\nother 4 64 1 1\nbarrier 4\n");
    ASSERT_EQ(timings.size(), 1);
    EXPECT_EQ(timings[0].collective, Collective::kReduce);
    EXPECT_EQ(timings[0].ranks, 4);
    EXPECT_EQ(timings[0].bytes, 64);
    EXPECT_EQ(timings[0].speedup, 3);
}

TEST(Tuning, ChangesAlgorithmForAClearGainAndNeverKeepsALoser) {
    std::vector<Timing> timings;
    const auto add = [&](std::uint64_t bytes, double flat, double tree) {
        timings.push_back({Collective::kReduce, Algorithm::kFlat, 4, bytes, flat});
        timings.push_back({Collective::kReduce, Algorithm::kTree, 4, bytes, tree});
    };
    add(8, 2.0, 1.5);
    add(16, 2.0, 2.05);
    add(32, 1.5, 2.0);
    add(64, 0.5, 0.99);
    add(128, 1.02, 0.5);
    EXPECT_THAT(best_choices(timings, Collective::kReduce),
                testing::ElementsAre(Choice{Algorithm::kFlat, 4, 4, 16}, Choice{Algorithm::kTree, 4, 4, 32},
                                     Choice{Algorithm::kLibrary, 4, 4}));
    EXPECT_THAT(best_choices(timings, Collective::kBarrier), testing::IsEmpty());
}

}  // namespace
}  // namespace memplace::collectives
