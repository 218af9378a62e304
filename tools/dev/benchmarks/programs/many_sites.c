// Allocates from 10,000 distinct stacks in each of a few steps: four levels of calls, each through one of ten
// functions.

#include <stdlib.h>

enum { kWays = 10, kSites = 10000, kSteps = 3 };

static void descend(int path, int levels);

// The assembly differs in each, so that the compiler does not merge them.
#define WAY(digit)                                                     \
    __attribute__((noinline)) void way_##digit(int path, int levels) { \
        descend(path, levels);                                         \
        __asm__ volatile("" : : "r"(digit));                           \
    }
// clang-format off
WAY(0) WAY(1) WAY(2) WAY(3) WAY(4) WAY(5) WAY(6) WAY(7) WAY(8) WAY(9)

static void (*const ways[kWays])(int, int) = {way_0, way_1, way_2, way_3, way_4, way_5, way_6, way_7, way_8, way_9};
// clang-format on

static void descend(int path, int levels) {
    if (levels > 0) {
        ways[path % kWays](path / kWays, levels - 1);
        return;
    }
    void* block = malloc(16 << 10);
    __asm__ volatile("" : : "r"(block) : "memory");
    free(block);
}

__attribute__((noinline)) void step(void) {
    for (int site = 0; site < kSites; ++site) descend(site, 4);
}

int main(void) {
#pragma GCC unroll 1
    for (int i = 0; i < kSteps; ++i) step();
}
