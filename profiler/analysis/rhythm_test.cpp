#include "profiler/analysis/rhythm.h"

#include <gtest/gtest.h>

#include <random>

namespace memplace::analysis {
namespace {

/// A trace of a run of ten seconds, each of whose births is a stretch of its own.
class Beats {
public:
    /// `sites` series, each with `count` groups of `together` births from second `from` to second `to`.
    Beats& add(int sites, int count, double from, double to, int together = 1) {
        const double period = (to - from) / count;
        for (int site = 0; site < sites; ++site) {
            std::vector<double> times;
            for (int group = 0; group < count; ++group) {
                for (int birth = 0; birth < together; ++birth)
                    times.push_back(from + period * (group + jitter_(random_) + 0.7 * birth / together));
            }
            add(times);
        }
        return *this;
    }

    Beats& add(std::vector<double> seconds) {
        std::ranges::sort(seconds);
        const auto series = static_cast<std::uint32_t>(trace_.series.size());
        trace_.series.push_back({.allocations = static_cast<double>(seconds.size()), .bytes = 1});
        for (const double second : seconds) {
            const auto time = static_cast<Nanoseconds>(second * kSecond);
            trace_.activity.push_back({.series = series, .begin = time, .last_birth = time, .allocations = 1});
        }
        return *this;
    }

    Beats& never_freed() {
        trace_.activity.back().live_bytes = 1;
        return *this;
    }

    std::uint64_t count() const { return find_loop(trace_, 10 * kSecond).value_or(Loop{}).count; }

private:
    read::Trace trace_;
    std::mt19937 random_{1};
    std::uniform_real_distribution<double> jitter_{0, 0.01};
};

TEST(Rhythm, CountsStepsAndNotTheBoxesOfAStep) {
    EXPECT_EQ(Beats().add(1, 50, 1, 10).count(), 50);
    EXPECT_EQ(Beats().add(1, 50, 1, 10, 16).count(), 50);
    EXPECT_EQ(Beats().add(5, 50, 1, 10, 16).add(1, 50, 1, 10).count(), 50);
}

TEST(Rhythm, NorItsStages) {
    EXPECT_EQ(Beats().add(3, 120, 1, 10).add(1, 30, 1, 10).count(), 30);
}

TEST(Rhythm, NorTheSnapshotsOfEveryTenth) {
    EXPECT_EQ(Beats().add(300, 10, 1, 10).add(10, 100, 1, 10).count(), 100);
}

TEST(Rhythm, NorTheFilesOfALongSetUp) {
    EXPECT_EQ(Beats().add(200, 300, 0, 7).add(3, 12, 7, 10).count(), 12);
    EXPECT_EQ(Beats().add(200, 300, 0, 4).count(), 0);
}

TEST(Rhythm, ABirthInTheSetUpIsNoIteration) {
    EXPECT_EQ(Beats().add({0.1, 8, 8.5, 9, 9.5}).count(), 4);
}

TEST(Rhythm, NorIsAListThatGrowsForAWhile) {
    EXPECT_EQ(Beats().add(1, 14, 8, 10).count(), 14);
    EXPECT_EQ(Beats().add(1, 14, 8, 10).never_freed().count(), 0);
}

TEST(Rhythm, NorAreTheCallsOfAStartAndAnEnd) {
    EXPECT_EQ(Beats().add({0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 9.8, 9.9}).count(), 0);
}

TEST(Rhythm, AFewScatteredBirthsAreNone) {
    EXPECT_EQ(Beats().add({0.001, 0.002, 0.1, 9.9, 9.901}).count(), 0);
}

}  // namespace
}  // namespace memplace::analysis
