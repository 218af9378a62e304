#include "interposer/os/counters.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"

namespace memplace::os {
namespace {

TEST(Counters, CountTheEventsOfOtherThreads) {
    std::atomic<pid_t> faulting{0};
    const std::jthread worker([&](const std::stop_token& stop) {
        faulting = thread_id();
        while (!stop.stop_requested()) {
            const Range page = map(page_size());
            *static_cast<volatile char*>(page.data()) = 1;
            unmap(page);
        }
    });
    while (faulting == 0) std::this_thread::yield();
    const pid_t thread = faulting;
    std::optional<std::uint64_t> faults = 0;
    for (int attempt = 0; attempt < 1000 && faults == 0U; ++attempt)
        faults = count_events(Event::kPageFault, {&thread, 1}, 10 * kMillisecond);
    if (!faults) GTEST_SKIP() << "the kernel refuses perf_event_open";
    EXPECT_NE(faults, 0U);
}

// Page faults stand in for cache misses, which a virtual machine seldom counts.
TEST(EventCounter, CountsUntilTheProgramTakesItsDescriptor) {
    EventCounter counter;
    if (!counter.open(Event::kPageFault)) GTEST_SKIP() << "the kernel refuses perf_event";
    const auto touch = [] { std::memset(map(16 * page_size()).data(), 1, 16 * page_size()); };
    counter.take();
    touch();
    EXPECT_NEAR(static_cast<double>(counter.take()), 20, 4);

    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    ASSERT_EQ(write(ends[1], "12345678", 8), 8);
    ASSERT_EQ(dup2(ends[0], 500), 500);
    touch();
    EXPECT_EQ(counter.take(), 0);
    close(ends[1]);
    std::array<char, 8> unread{};
    EXPECT_EQ(read(500, unread.data(), unread.size()), 8);
}

}  // namespace
}  // namespace memplace::os
