#include "tools/collectives/cache_probe.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <thread>
#include <vector>

namespace memplace::collectives {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kRounds = 501;

// Data is spread over whole pages, so that no prefetcher links two threads' lines.
struct alignas(4096) Page {
    std::array<std::uint64_t, 512> words;
};

class Meeting {
public:
    explicit Meeting(std::size_t threads) : threads_(threads) {}

    void attend() {
        constexpr unsigned kSpinsBeforeYielding = 10'000;
        const std::size_t goal = (arrivals_.fetch_add(1) / threads_ + 1) * threads_;
        for (unsigned spins = 0; arrivals_.load() < goal; ++spins) {
            if (spins > kSpinsBeforeYielding) std::this_thread::yield();
        }
    }

private:
    std::size_t threads_;
    std::atomic<std::size_t> arrivals_ = 0;
};

// Patterns that would lead a thread to itself, or out of the team, lead to the next thread.
std::size_t source_of(std::size_t thread, std::size_t threads, Readers readers) {
    if (readers == Readers::kAllOfFirst) return 0;
    if (readers == Readers::kNextButOne && threads > 2) return (thread + 2) % threads;
    if (readers == Readers::kWithinFours && (thread ^ 2) < threads) return thread ^ 2;
    return (thread + 1) % threads;
}

void pin_to(unsigned cpu) {
    cpu_set_t set{};
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

// Visits one word in each cache line.
template <typename Visit>
void for_each_line(std::vector<Page>& pages, std::size_t bytes, Visit visit) {
    for (std::size_t at = 0; at < bytes; at += 64) {
        visit(*static_cast<volatile std::uint64_t*>(&pages[at / sizeof(Page)].words[at % sizeof(Page) / 8]));
    }
}

double nanoseconds_to_read(std::vector<Page>& pages, std::size_t bytes) {
    const Clock::time_point start = Clock::now();
    std::uint64_t sum = 0;
    for_each_line(pages, bytes, [&](volatile std::uint64_t& word) { sum += word; });
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

}  // namespace

double time_reads(std::span<const unsigned> cpus, Readers readers, std::size_t bytes) {
    const std::size_t count = cpus.size();
    std::vector<std::vector<Page>> data(count);
    std::vector<double> medians(count);
    Meeting meeting(count);
    const auto take_part = [&](std::size_t thread) {
        pin_to(cpus[thread]);
        data[thread].resize(bytes / sizeof(Page) + 1);
        const std::size_t source = source_of(thread, count, readers);
        std::vector<double> reads(kRounds);
        std::vector<double> clock_alone(kRounds);
        for (std::size_t round = 0; round < kRounds; ++round) {
            for_each_line(data[thread], bytes, [&](volatile std::uint64_t& word) { word = round; });
            meeting.attend();
            if (source != thread) {
                reads[round] = nanoseconds_to_read(data[source], bytes);
                clock_alone[round] = nanoseconds_to_read(data[source], 0);
            }
            meeting.attend();
        }
        medians[thread] = median_of(reads) - median_of(clock_alone);
    };
    {
        std::vector<std::jthread> threads;
        threads.reserve(count);
        for (std::size_t thread = 0; thread < count; ++thread) threads.emplace_back(take_part, thread);
    }
    const std::size_t reading = readers == Readers::kAllOfFirst ? count - 1 : count;
    return std::accumulate(medians.begin(), medians.end(), 0.0) / static_cast<double>(reading);
}

}  // namespace memplace::collectives
