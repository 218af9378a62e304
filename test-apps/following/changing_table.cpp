// All threads read a table at random. After a line on the standard input they also add to it, and at the end of the
// input the program checks that no addition was lost.

#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <vector>

// omp.h belongs to the compiler, so the linter has none.
extern "C" int omp_get_thread_num();

namespace {

using Word = std::uint64_t;
constexpr std::size_t kWords = 2 << 20;
constexpr Word kLookups = 200'000;

/// The result is the number of additions.
Word look_up(std::vector<Word>& table, Word seed, bool adds) {
    for (Word lookup = 0; lookup < kLookups; ++lookup) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        const std::atomic_ref word(table[(seed >> 33) % kWords]);
        seed += adds ? word.fetch_add(1, std::memory_order_relaxed) : word.load(std::memory_order_relaxed);
    }
    return adds ? kLookups : 0;
}

}  // namespace

int main() {
    std::vector<Word> table(kWords);
    std::iota(table.begin(), table.end(), getpid());  // unlike that of any other process
    Word expected = std::reduce(table.begin(), table.end());
    bool adds = false;
    for (Word round = 0;; ++round) {
#pragma omp parallel reduction(+ : expected)
        expected += look_up(table, round * 1024 + static_cast<Word>(omp_get_thread_num()), adds);
        pollfd input{STDIN_FILENO, POLLIN, 0};
        std::array<char, 64> line;
        if (poll(&input, 1, 0) != 1) continue;
        if (read(STDIN_FILENO, line.data(), line.size()) <= 0) break;
        adds = true;
    }
    std::puts(std::reduce(table.begin(), table.end()) == expected ? "no write was lost" : "a write was lost");
}
