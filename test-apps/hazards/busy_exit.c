// main returns while workers allocate, and a late destructor frees one of its blocks.
#include <stdatomic.h>

#include "test-apps/hazards/common.h"

extern void* block_to_free_late;
static atomic_int rounds;

static void* allocate_forever(void* number) {
    for (size_t first = (size_t)number * 1000; rounds >= 0; first += 50, ++rounds) churn(first, 50);
    return NULL;
}

int main(void) {
    block_to_free_late = marked_block(4 * kMiB, 0);
    for (size_t number = 0; number < 4; ++number) start_thread(allocate_forever, number);
    while (rounds < 40) sched_yield();
    return 3;
}
