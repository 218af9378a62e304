// Usage: changing_table [KIB_IN_ROW]
//
// All threads read a table at random, whose rows are blocks of their own. After the line "write" on the standard input
// they also add to it, and "grow" makes as many rows again, which nobody reads. At the end of the input the program
// checks that no addition was lost. It then lists a folder, which it has opened while it was making the rows.

#include <dirent.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

// omp.h belongs to the compiler, so the linter has none.
extern "C" int omp_get_thread_num();

namespace {

using Word = std::uint64_t;
using Table = std::vector<std::vector<Word>>;
constexpr std::size_t kWords = 2 << 20;
constexpr Word kLookups = 200'000;

[[gnu::noinline]] void add_row(Table& table, std::size_t words) {
    std::vector<Word>& row = table.emplace_back(words);
    std::iota(row.begin(), row.end(), getpid() * kWords + table.size() * words);  // unlike that of any other process
}

Word sum_of(const Table& table) {
    Word sum = 0;
    for (const std::vector<Word>& row : table) sum += std::reduce(row.begin(), row.end());
    return sum;
}

/// The result is the number of additions.
Word look_up(Table& table, Word seed, bool adds) {
    for (Word lookup = 0; lookup < kLookups; ++lookup) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        std::vector<Word>& row = table[(seed >> 48) % table.size()];
        const std::atomic_ref word(row[(seed >> 24) % row.size()]);
        seed += adds ? word.fetch_add(1, std::memory_order_relaxed) : word.load(std::memory_order_relaxed);
    }
    return adds ? kLookups : 0;
}

}  // namespace

int main(int argc, char** argv) {
    const std::size_t row_words = argc > 1 ? std::stoul(argv[1]) * 1024 / sizeof(Word) : kWords;
    Table table;
    Table unread;
    Table* to_fill = &table;
    DIR* folder = nullptr;
    Word expected = 0;
    bool adds = false;
    for (Word round = 0;; ++round) {
        while (to_fill->size() * row_words < kWords) {
            add_row(*to_fill, row_words);
            if (folder == nullptr) folder = opendir("/");
        }
        if (round == 0) expected = sum_of(table);
#pragma omp parallel reduction(+ : expected)
        expected += look_up(table, round * 1024 + static_cast<Word>(omp_get_thread_num()), adds);
        pollfd input{STDIN_FILENO, POLLIN, 0};
        std::array<char, 64> line;
        if (poll(&input, 1, 0) != 1) continue;
        if (read(STDIN_FILENO, line.data(), line.size()) <= 0) break;
        adds |= line[0] == 'w';
        if (line[0] == 'g') to_fill = &unread;
    }
    std::puts(sum_of(table) == expected ? "no write was lost" : "a write was lost");
    if (folder == nullptr || readdir(folder) == nullptr) std::perror("the folder cannot be listed");
}
