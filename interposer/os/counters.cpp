#include "interposer/os/counters.h"

#include <linux/perf_event.h>

#include <array>

#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

std::optional<std::uint64_t> count_events(Event event, std::span<const pid_t> threads, Nanoseconds duration) {
    const bool is_miss = event == Event::kCacheMiss;
    perf_event_attr wish{};
    wish.size = sizeof wish;
    wish.type = is_miss ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
    wish.config = is_miss ? unsigned{PERF_COUNT_HW_CACHE_MISSES} : unsigned{PERF_COUNT_SW_PAGE_FAULTS};
    wish.exclude_kernel = wish.exclude_hv = 1;  // which needs no privilege

    std::array<long, kMostCountedThreads> counters{};
    std::size_t opened = 0;
    bool is_refused = false;
    for (const pid_t thread : threads.first(std::min(threads.size(), counters.size()))) {
        const long counter = call(SYS_perf_event_open, &wish, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (counter >= 0) counters[opened++] = counter;
        is_refused |= counter < 0 && counter != -ESRCH;
    }
    if (!is_refused) sleep(duration);
    std::uint64_t total = 0;
    for (const long counter : std::span(counters).first(opened)) {
        std::uint64_t count = 0;
        call(SYS_read, counter, &count, sizeof count);
        call(SYS_close, counter);
        total += count;
    }
    return is_refused ? std::nullopt : std::optional(total);
}

}  // namespace memplace::os
