#include "interposer/os/counters.h"

#include <gtest/gtest.h>

#include <atomic>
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

}  // namespace
}  // namespace memplace::os
