// Blocks that were allocated before any preload had set itself up are grown and freed in main.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

extern void* early_blocks[3];
static void* earliest_block;

static void before_every_constructor(void) {
    earliest_block = marked_block(100, 9);
}
__attribute__((section(".preinit_array"), used)) static const Function preinit = before_every_constructor;

static void grow_and_free(void* block, size_t seed) {
    CHECK(malloc_usable_size(block) >= 100);
    check_and_free(realloc(block, 3 * kMiB), 100, seed);
}

int main(void) {
    grow_and_free(earliest_block, 9);
    for (size_t index = 0; index < COUNT(early_blocks); ++index) grow_and_free(early_blocks[index], index);
    puts("done");
}
