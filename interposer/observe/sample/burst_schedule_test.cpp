#include "interposer/observe/sample/burst_schedule.h"

#include <gtest/gtest.h>

namespace memplace::sample {
namespace {

TEST(BurstSchedule, KeepsToItsShareAndOutOfStepWithALoopOfAnyLength) {
    constexpr Nanoseconds kTick = 4 * kMillisecond;
    constexpr Nanoseconds kCost = 2 * kMillisecond;
    constexpr Nanoseconds kRun = 60 * kSecond;
    constexpr double kShare = 0.05;
    for (unsigned ticks_in_loop = 2; ticks_in_loop <= 40; ticks_in_loop += 2) {
        const Nanoseconds loop = kTick * ticks_in_loop;
        BurstSchedule schedule;
        double bursts = 0;
        double in_first_half = 0;
        for (Nanoseconds now = 0; now < kRun; now += kTick) {
            if (!schedule.is_due(now, kTick, kShare)) continue;
            schedule.note_burst(now, now + kCost);
            ++bursts;
            in_first_half += now % loop < loop / 2 ? 1 : 0;
        }
        EXPECT_NEAR(in_first_half / bursts, 0.5, 0.05) << ticks_in_loop;
        EXPECT_NEAR(bursts * static_cast<double>(kCost) / static_cast<double>(kRun), kShare, kShare / 10);
    }
}

}  // namespace
}  // namespace memplace::sample
