// A library that the program links, so its constructor runs before that of any preload.
#include <dlfcn.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

void* early_blocks[3];

__attribute__((constructor)) static void allocate_early(void) {
    CHECK(dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL);
    early_blocks[0] = marked_block(100, 0);
    early_blocks[1] = mark(calloc(10, 10), 100, 1);
    early_blocks[2] = mark(aligned_alloc(4096, 4 * kMiB), 100, 2);
    // The failure's message is itself on the heap.
    CHECK(dlerror() != NULL);
}
