// Holds 100,000 blocks, and frees every other one. The kernel allows a process only 65,530 mappings.
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

enum { kBlocks = 100000 };

static void* blocks[kBlocks];

static size_t size_of(size_t index) {
    return index % 50 == 1 ? 70000 : 16 + index % 100 * 8;
}

static int mappings(void) {
    FILE* file = fopen("/proc/self/maps", "r");
    CHECK(file != NULL);
    int lines = 0;
    for (int letter; (letter = getc(file)) != EOF;) lines += letter == '\n';
    fclose(file);
    return lines;
}

int main(void) {
    for (size_t index = 0; index < kBlocks; ++index) blocks[index] = mark(malloc(size_of(index)), 16, index);
    CHECK(mappings() < 1000);
    for (size_t index = 0; index < kBlocks; ++index) {
        if (index % 2 == index / 50 % 2) check_and_free(blocks[index], 16, index);
    }
    CHECK(mappings() < 1000);
    for (size_t index = 0; index < kBlocks; ++index) {
        if (index % 2 != index / 50 % 2) check_and_free(blocks[index], 16, index);
    }
    puts("done");
}
