#include "interposer/os/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>

#include <array>
#include <utility>

#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

enum class Heirs : bool { kLeftOut, kCounted };

/// The descriptor, or the negated error number. Thread 0 is the caller.
long open_counter(Event event, pid_t thread, Heirs heirs) {
    const bool is_miss = event == Event::kCacheMiss;
    perf_event_attr wish{};
    wish.size = sizeof wish;
    wish.type = is_miss ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
    wish.config = is_miss ? unsigned{PERF_COUNT_HW_CACHE_MISSES} : unsigned{PERF_COUNT_SW_PAGE_FAULTS};
    wish.exclude_kernel = wish.exclude_hv = 1;  // which needs no privilege
    if (heirs == Heirs::kCounted) wish.inherit = 1;
    return call(SYS_perf_event_open, &wish, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

}  // namespace

std::optional<std::uint64_t> count_events(Event event, std::span<const pid_t> threads, Nanoseconds duration) {
    std::array<long, kMostCountedThreads> counters{};
    std::size_t opened = 0;
    bool is_refused = false;
    for (const pid_t thread : threads.first(std::min(threads.size(), counters.size()))) {
        const long counter = open_counter(event, thread, Heirs::kLeftOut);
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

bool EventCounter::open(Event event) {
    const long low = open_counter(event, 0, Heirs::kCounted);
    if (low < 0) return false;
    constexpr int kOutOfTheWay = 500;  // so that the program's own files get the numbers that they would without us
    descriptor_ = call(SYS_fcntl, low, F_DUPFD_CLOEXEC, kOutOfTheWay);
    call(SYS_close, low);
    return call(SYS_ioctl, descriptor_, PERF_EVENT_IOC_ID, &id_) == 0;
}

std::uint64_t EventCounter::take() {
    std::uint64_t id = 0;
    std::uint64_t count = 0;
    if (descriptor_ >= 0 && (call(SYS_ioctl, descriptor_, PERF_EVENT_IOC_ID, &id) != 0 || id != id_)) descriptor_ = -1;
    if (descriptor_ < 0 || call(SYS_read, descriptor_, &count, sizeof count) != sizeof count) return 0;
    return count - std::exchange(taken_, count);
}

}  // namespace memplace::os
