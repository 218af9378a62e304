// Plain allocations of many sizes from many sites, for hazards that lie in how a program is started.
#include <stdio.h>

#include "test-apps/hazards/common.h"

int main(void) {
    churn(0, 3000);
    for (size_t size = kMiB; size <= 16 * kMiB; size *= 2) check_and_free(marked_block(size, size), size, size);
    puts("done");
}
