// A program whose heap is known exactly. test_profile_truth.py has the same figures.
//
// Usage: known_heap sizes | lives | threads

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>
#include <vector>

#define NAMED [[gnu::noinline]]

namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr std::size_t kTenMegabytes = 10'000'000;

/// Makes the compiler believe that the block is used.
template <typename Block>
Block* used(Block* block) {
    asm volatile("" : : "r"(block) : "memory");
    return block;
}

void rest(int milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace

namespace known {

/// A wrapper that no list knows.
NAMED void* fetch(std::size_t size) {
    return used(std::malloc(size));
}

template <std::size_t Size>
NAMED void churn() {
    for (std::size_t i = 0; i < kTenMegabytes / Size; ++i) std::free(used(std::malloc(Size)));
}

/// Two sites in turn, which a sampler with a fixed period could confuse.
NAMED void alternate() {
    for (std::size_t i = 0; i < kTenMegabytes / 448; ++i) {
        std::free(used(std::malloc(448)));
        std::free(used(std::calloc(1, 448)));
    }
}

/// Four times, holds 10 MB in blocks of 500 bytes.
NAMED void waves() {
    static void* blocks[kTenMegabytes / 500];
#pragma GCC unroll 1
    for (int wave = 0; wave < 4; ++wave) {
        for (void*& block : blocks) block = used(std::malloc(500));
        for (void* block : blocks) std::free(block);
    }
}

NAMED void* make_table() {
    return used(std::memset(fetch(16 * kMiB), 1, 16 * kMiB));
}

NAMED void* make_index() {
    return used(std::memset(fetch(16 * kMiB), 2, 16 * kMiB));
}

NAMED void make_particles(std::vector<std::vector<char>>& tiles) {
    for (std::vector<char>& tile : tiles) tile.resize(40'000);  // the line of the particles
}

NAMED void grow(std::vector<double>& values) {
    for (int i = 0; i < 1'000'000; ++i) values.push_back(i);
}

NAMED void step() {
    std::free(used(std::memset(used(std::malloc(2 * kMiB)), 3, 2 * kMiB)));
}

NAMED void lives() {
    void* table = make_table();
    used(make_index());  // never freed
    std::vector<std::vector<char>> tiles(400);
    make_particles(tiles);
    std::vector<double> values;
    grow(values);
    for (int i = 0; i < 50; ++i) {
        step();
        rest(12);
    }
    std::free(table);
}

NAMED void threads() {
#pragma omp parallel num_threads(4)
    {
        void* buffer = used(std::malloc(kMiB));
#pragma omp barrier
        std::free(buffer);
    }
}

}  // namespace known

int main(int argc, char** argv) {
    const std::string_view mode = argc > 1 ? argv[1] : "";
    if (mode == "sizes") {
        known::churn<16>();
        known::churn<200>();
        known::churn<3000>();
        known::churn<8000>();
        known::churn<100'000>();
        known::alternate();
        known::waves();
    } else if (mode == "lives") {
        known::lives();
    } else if (mode == "threads") {
        known::threads();
    } else {
        std::fputs("usage: known_heap sizes|lives|threads\n", stderr);
        return 2;
    }
    std::puts("done");
}
