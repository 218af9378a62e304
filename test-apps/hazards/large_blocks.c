// What works with glibc because it gives each large block a mapping of its own.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "test-apps/hazards/common.h"

static void free_while_protected(void) {
    const size_t size = 40 * kMiB;
    void* table = aligned_alloc(64 << 10, size);
    CHECK(table != NULL && mprotect(table, size, PROT_READ) == 0);
    free(table);
    check_and_free(marked_block(size, 1), size, 1);
}

static void grow_in_turn(void) {
    size_t size = 33 * kMiB;
    void* blocks[2] = {marked_block(size, 0), marked_block(size, 1)};
    for (; size < 90 * kMiB; size += size / 3) {
        for (size_t index = 0; index < COUNT(blocks); ++index) {
            void* grown = realloc(blocks[index], size + size / 3);
            CHECK(grown != NULL && is_marked(grown, size, index));
            blocks[index] = mark(grown, size + size / 3, index);
        }
    }
}

// Under a limit of 1.25 GiB on address space.
static void free_in_pieces(void) {
    static void* blocks[700];
    for (size_t index = 0; index < COUNT(blocks); ++index) {
        blocks[index] = malloc(kMiB);
        CHECK(blocks[index] != NULL);
    }
    for (size_t index = 0; index < COUNT(blocks); ++index) {
        if (index % 20 != 0) free(blocks[index]);
    }
    CHECK(mmap(NULL, 700 * kMiB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "protected") == 0) free_while_protected();
    if (strcmp(argv[1], "growing") == 0) grow_in_turn();
    if (strcmp(argv[1], "pieces") == 0) free_in_pieces();
    puts("done");
}
