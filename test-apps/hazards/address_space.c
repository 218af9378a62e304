// Needs three quarters of an address space of 2 GiB: half of that through malloc, and half for a mapping of its own.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "test-apps/hazards/common.h"

int main(void) {
    churn(0, 1000);
    void* blocks[6];
    for (size_t index = 0; index < COUNT(blocks); ++index) blocks[index] = mark(malloc(128 * kMiB), 100, index);
    CHECK(mmap(NULL, 768 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    for (size_t index = 0; index < COUNT(blocks); ++index) check_and_free(blocks[index], 100, index);
    puts("done");
}
