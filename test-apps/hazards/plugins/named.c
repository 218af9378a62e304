// Built twice, with names of one length, so that the two plugins have the same code at the same offsets.
#include "test-apps/hazards/common.h"

__attribute__((noinline)) void* ALLOCATING_FUNCTION(size_t size) {
    return marked_block(size, 0);
}

void work(void) {
    for (int index = 0; index < 10; ++index) check_and_free(ALLOCATING_FUNCTION(kMiB), kMiB, 0);
}
