// Exceptions, backtraces, the end of a thread and allocations, all beneath a function that reads a table on the heap.
// Each line of the input is echoed after some more rounds.
//
// Usage: unwinding SEED
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "test-apps/steering/kernels.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

namespace {

enum Event : unsigned { kNothing, kCaughtInside, kPassesThrough, kTrace, kAllocation, kEndOfThread };

constexpr int kReads = 2000;
constexpr std::size_t kScratchBytes = 1234;

std::uint64_t seed;
std::atomic<long> rounds;
std::atomic<long> allocations;
std::atomic<bool> stops;
thread_local int depth_of_first_trace;

std::uint32_t entry(std::uint64_t index) {
    return static_cast<std::uint32_t>(mix(seed + index));
}

struct Cleanup {
    ~Cleanup() { ++count; }
    int& count;
};

}  // namespace

// These have plain, exported names, which dladdr can find.
extern "C" {

[[gnu::noinline]] void happen(Event event) {
    if (event == kCaughtInside) throw std::out_of_range("inside");
    if (event == kPassesThrough) throw 7;
    if (event == kEndOfThread) pthread_exit(nullptr);
    if (event == kAllocation) {
        void* volatile block = std::malloc(kScratchBytes);
        std::free(block);
        ++allocations;
    }
    if (event != kTrace) return;
    std::array<void*, 32> frames{};
    const int depth = backtrace(frames.data(), frames.size());
    if (depth_of_first_trace == 0) depth_of_first_trace = depth;
    CHECK(depth == depth_of_first_trace && depth > 3);
    Dl_info caller{};
    CHECK(dladdr(frames[1], &caller) != 0 && caller.dli_sname != nullptr);
    CHECK(std::strcmp(caller.dli_sname, "read_table") == 0);
}

[[gnu::noinline]] std::uint64_t read_table(const std::uint32_t* table, std::uint64_t key, Event event, int& cleanups) {
    const Cleanup cleanup{cleanups};
    for (int i = 0; i < kReads; ++i) key = key * 3 + table[key % kEntries];
    try {
        happen(event);
    } catch (const std::logic_error&) {
        ++key;
    }
    return key + table[key % kEntries];
}

[[gnu::noinline]] std::uint32_t* make_table() {
    auto* table = new std::uint32_t[kEntries];
    for (std::uint64_t i = 0; i < kEntries; ++i) table[i] = entry(i);
    return table;
}
}

namespace {

std::uint64_t expected(std::uint64_t key, Event event) {
    for (int i = 0; i < kReads; ++i) key = key * 3 + entry(key % kEntries);
    key += event == kCaughtInside ? 1 : 0;
    return key + entry(key % kEntries);
}

void run_round(const std::uint32_t* table, std::uint64_t& random) {
    for (int call = 0; call < 20; ++call) {
        const std::uint64_t key = random = mix(random);
        const auto event = static_cast<Event>((key >> 40) % kEndOfThread);
        int cleanups = 0;
        try {
            const std::uint64_t result = read_table(table, key, event, cleanups);
            CHECK(event != kPassesThrough && result == expected(key, event));
        } catch (int number) {
            CHECK(event == kPassesThrough && number == 7);
        }
        CHECK(cleanups == 1);
    }
#ifndef OWN_UNWINDER  // pthread_exit uses the system's, which cannot work with another's handlers
    int cleanups = 0;
    std::thread([&] { read_table(table, random, kEndOfThread, cleanups); }).join();
    CHECK(cleanups == 1);
#endif
}

}  // namespace

int main(int argc, char** argv) {
    CHECK(argc == 2);
    seed = std::strtoull(argv[1], nullptr, 10);
    const std::uint32_t* table = make_table();
    std::thread reader([&] {
        for (std::uint64_t random = seed; !stops; ++rounds, usleep(1000)) run_round(table, random);
    });
    for (std::array<char, 32> command{}; std::scanf("%31s", command.data()) == 1; std::fflush(stdout)) {
        for (const long until = rounds + 40; rounds < until;) usleep(1000);
        std::puts(command.data());
    }
    stops = true;
    reader.join();
    std::printf("%ld\n", allocations.load());
    delete[] table;
}
