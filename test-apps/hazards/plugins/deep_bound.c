// Under RTLD_DEEPBIND these calls go to libc's allocator, past any preload.
#include <stdlib.h>

#include "test-apps/hazards/common.h"

void* plugin_allocate(size_t size) {
    return marked_block(size, 1);
}
void plugin_free(void* block, size_t size) {
    check_and_free(realloc(block, 2 * size), size, 2);
}
