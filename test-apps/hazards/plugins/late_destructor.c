// A library that the program links, so its destructor runs after that of any preload.
#include <stdio.h>

#include "test-apps/hazards/common.h"

void* block_to_free_late;

__attribute__((destructor)) static void free_late(void) {
    check_and_free(block_to_free_late, 4 * kMiB, 0);
    churn(0, 200);
    puts("freed late");
}
