#include "interposer/observe/sample/burst_schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace memplace::sample {
namespace {

constexpr std::uint64_t kMoments = 16000;
constexpr double kShareOfBursts = 0.05;

/// Of a thread with a tick every 4 ms.
std::set<std::uint64_t> moments_of_bursts(Nanoseconds cost, std::uint64_t first = 0) {
    BurstSchedule schedule;
    std::set<std::uint64_t> moments;
    Nanoseconds now = 0;
    for (std::uint64_t moment = first; moment < kMoments; ++moment) {
        now += 4 * kMillisecond;
        if (!schedule.is_due(now, moment, kShareOfBursts)) continue;
        schedule.note_burst(now, now + cost);
        now += cost;
        moments.insert(moment);
    }
    return moments;
}

TEST(Moment, BringsThreadsIntoStepWhereverTheyAre) {
    constexpr Nanoseconds kInterval = 64 * kMillisecond;
    for (Nanoseconds now = kInterval - kMillisecond; now < 2 * kInterval - kMillisecond; now += kMillisecond / 8) {
        const Moment moment(now, kInterval);
        EXPECT_EQ(now + moment.until_next, 2 * kInterval - Moment::kMargin);
        EXPECT_EQ(Moment(now + moment.until_next, kInterval).number, moment.number + 1);
    }
}

TEST(BurstSchedule, KeepsToItsShare) {
    EXPECT_NEAR(static_cast<double>(moments_of_bursts(2 * kMillisecond).size()), 2 * kShareOfBursts * kMoments, 30);
}

TEST(BurstSchedule, KeepsOutOfStepWithALoopOfAnyLength) {
    const std::set<std::uint64_t> moments = moments_of_bursts(2 * kMillisecond);
    for (std::uint64_t loop = 2; loop <= 64; loop += 2) {
        const auto early = std::ranges::count_if(moments, [&](std::uint64_t one) { return one % loop < loop / 2; });
        EXPECT_NEAR(static_cast<double>(early) / static_cast<double>(moments.size()), 0.5, 0.05) << loop;
    }
}

TEST(BurstSchedule, StepsThreadsTogetherThoughTheirStartsAndCostsDiffer) {
    std::set<std::uint64_t> of_any;
    for (unsigned thread = 0; thread < 64; ++thread)
        of_any.merge(moments_of_bursts(2 * kMillisecond + kMillisecond * thread / 64, thread));
    EXPECT_LE(of_any.size(), moments_of_bursts(2 * kMillisecond).size() + 64);  // each begins with one of its own
}

}  // namespace
}  // namespace memplace::sample
