// One thread fills some data, and then each thread works on its own share of it, again and again. Between sweeps it
// asks the kernel how many of the pages lie on their user's node, and it prints when that share reaches 95%.

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <vector>

#include "test-apps/workloads/common/options.h"

// omp.h belongs to the compiler, so the linter has none.
extern "C" int omp_get_max_threads();
extern "C" int omp_get_num_threads();
extern "C" int omp_get_thread_num();
extern "C" double omp_get_wtime();

namespace partitions {

using Word = std::uint64_t;
using Share = std::vector<std::span<Word>>;

constexpr std::size_t kPage = 4096;
constexpr std::size_t kPageWords = kPage / sizeof(Word);
constexpr std::size_t kMiBWords = (1 << 20) / sizeof(Word);

enum Partition { kContiguous, kCyclic, kBoxes, kTiles, kRows, kShared };
enum Memory { kHeap, kMapped, kStatic };
enum Event { kNothing, kThreadsSwap, kPinned };

constexpr const char* kUsage =
    "partitions [--partition contiguous|cyclic|boxes|tiles|rows|shared] [--memory heap|mmap|static] [--mib N] "
    "[--block-kib "
    "N]\n"
    "           [--event none|swap|pin] [--seconds N] [--linger N] [--sweeps N]\n"
    "Boxes are blocks of their own, and tiles are parts of one; both are dealt out at random. Rows are blocks of\n"
    "their own too, of which each thread has a consecutive run. It ends when the pages are in place and it has\n"
    "lingered for so many seconds, or when the time is up, or else after the given sweeps.";

alignas(kPage) std::array<Word, 16 * kMiBWords> static_data;

[[gnu::noinline]] std::span<Word> make_data(Memory memory, std::size_t words) {
    void* data = memory == kStatic ? static_data.data()
                 : memory == kHeap
                     ? std::malloc(words * sizeof(Word))
                     : mmap(nullptr, words * sizeof(Word), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == nullptr || data == MAP_FAILED || (memory == kStatic && words > static_data.size())) std::abort();
    const std::span all(static_cast<Word*>(data), words);
    std::ranges::fill(all, 1);
    return all;
}

std::vector<Share> deal_out(Partition partition, Memory memory, std::size_t words, std::size_t block) {
    std::vector<Share> shares(static_cast<std::size_t>(omp_get_max_threads()));
    const bool has_own_blocks = partition == kBoxes || partition == kRows;
    const std::span all = has_own_blocks ? std::span<Word>() : make_data(memory, words);
    if (partition == kShared) std::ranges::fill(shares, Share{all});
    if (partition == kContiguous) block = words / shares.size();
    std::mt19937 random(1);
    for (std::size_t index = 0; partition != kShared && index < words / block; ++index) {
        std::size_t user = partition == kRows ? index * shares.size() / (words / block) : index;
        if (partition == kBoxes || partition == kTiles) user = random();
        shares[user % shares.size()].push_back(has_own_blocks ? make_data(memory, block)
                                                              : all.subspan(index * block, block));
    }
    return shares;
}

[[gnu::noinline]] Word sweep(const Share& share, bool writes) {
    Word sum = 0;
    for (const std::span<Word> block : share) {
        if (writes) {
            for (Word& word : block) sum += word = word * 3 + 1;
        } else {
            for (const Word word : block) sum += word;
        }
    }
    return sum;
}

struct Census {
    std::size_t local = 0;
    std::size_t all = 0;
};

/// Of every seventh page. The kernel's balancing hides some, which count for nothing.
Census count_pages(const Share& share, unsigned node) {
    std::vector<const void*> pages;
    std::size_t turn = 0;
    for (const std::span<Word> block : share) {
        for (std::size_t word = std::min(kPageWords, block.size()) / 2; word < block.size(); word += kPageWords) {
            if (turn++ % 7 == 0) pages.push_back(&block[word]);
        }
    }
    std::vector<int> nodes(pages.size(), -1);
    syscall(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0);
    const auto hidden = std::ranges::count_if(nodes, [](int one) { return one < 0; });
    if (2 * hidden > std::ssize(nodes)) return {0, nodes.size()};
    return {static_cast<std::size_t>(std::ranges::count(nodes, static_cast<int>(node))),
            nodes.size() - static_cast<std::size_t>(hidden)};
}

/// A pipe holds on to the pages that are spliced into it, as a device would.
void pin(std::span<Word> block) {
    std::array<int, 2> ends{};
    const iovec all{block.data(), block.size_bytes()};
    if (pipe(ends.data()) != 0 || fcntl(ends[1], F_SETPIPE_SZ, 1 << 20) < 0 ||
        vmsplice(ends[1], &all, 1, SPLICE_F_NONBLOCK) < 0)
        std::abort();
}

/// Thread t of n runs on the t-th allowed CPU, counted from the back if `is_reversed`.
void bind_threads(const std::vector<unsigned>& cpus, bool is_reversed) {
#pragma omp parallel
    {
        const std::size_t place = static_cast<std::size_t>(omp_get_thread_num()) * cpus.size() /
                                  static_cast<std::size_t>(omp_get_num_threads());
        cpu_set_t own{};
        CPU_SET(cpus[is_reversed ? cpus.size() - 1 - place : place], &own);
        sched_setaffinity(0, sizeof own, &own);
    }
}

std::vector<unsigned> allowed_cpus() {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
    }
    return cpus;
}

struct Run {
    /// Returns the share of pages that are local.
    double sweep_all(int times, bool counts) {
        std::size_t local = 0;
        std::size_t all = 0;
        Word sum = 0;
#pragma omp parallel reduction(+ : local, all, sum)
        {
            const Share& own = shares[static_cast<std::size_t>(omp_get_thread_num())];
            for (int time = 0; time < times; ++time) sum += sweep(own, writes);
            unsigned node = 0;
            getcpu(nullptr, &node);
            const Census census = counts ? count_pages(own, node) : Census{};
            local += census.local;
            all += census.all;
        }
        checksum += sum;
        sweeps += times;
        return static_cast<double>(local) / static_cast<double>(std::max<std::size_t>(all, 1));
    }

    void await_placement(int most_seconds, int lingering_seconds) {
        const double began = omp_get_wtime();
        double end = began + most_seconds;
        bool is_placed = false;
        double share = sweep_all(0, true);
        std::printf("first share: %.3f\n", share);
        while (omp_get_wtime() < end) {
            share = sweep_all(4, true);
            if (is_placed || share < 0.95) continue;
            is_placed = true;
            std::printf("placed after: %.2f\n", omp_get_wtime() - began);
            end = omp_get_wtime() + lingering_seconds;
        }
        std::printf("last share: %.3f\n", share);
    }

    /// Every word has been through the same steps.
    void check() const {
        Word expected = 1;
        for (int time = 0; time < sweeps && writes; ++time) expected = expected * 3 + 1;
        for (const Share& share : shares) {
            for (const std::span<Word> block : share) {
                if (std::ranges::count(block, expected) != std::ssize(block)) std::abort();
            }
        }
    }

    std::vector<Share> shares;
    bool writes;
    int sweeps = 0;
    Word checksum = 0;
};

}  // namespace partitions

int main(int argc, char** argv) {
    using namespace partitions;
    workload::Options options(argc, argv, kUsage);
    const auto partition = static_cast<Partition>(
        options.choice("--partition", {"contiguous", "cyclic", "boxes", "tiles", "rows", "shared"}, 0));
    const auto memory = static_cast<Memory>(options.choice("--memory", {"heap", "mmap", "static"}, 0));
    const auto event = static_cast<Event>(options.choice("--event", {"none", "swap", "pin"}, 0));
    const auto words = static_cast<std::size_t>(options.count("--mib", 16)) * kMiBWords;
    const auto block = static_cast<std::size_t>(options.count("--block-kib", 128)) * kMiBWords / 1024;
    const int seconds = options.count("--seconds", 60);
    const int linger = options.count("--linger", 0);
    const int sweeps = options.count("--sweeps", 0);
    options.finish();

    const std::vector<unsigned> cpus = allowed_cpus();
    bind_threads(cpus, false);
    Run run{deal_out(partition, memory, words, block), partition != kShared};
    if (event == kPinned) pin(run.shares.back().back().last(kPageWords * 64));
    if (sweeps > 0) {
        run.sweep_all(sweeps, false);
        std::printf("checksum: %lx\n", run.checksum);
    } else {
        run.await_placement(seconds, linger);
    }
    if (event == kThreadsSwap) {
        bind_threads(cpus, true);
        run.await_placement(seconds, linger);
    }
    run.check();
}
