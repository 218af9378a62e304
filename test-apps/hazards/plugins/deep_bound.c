// Under RTLD_DEEPBIND these calls go to libc's allocator, past any preload.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "test-apps/hazards/common.h"

void* plugin_allocate(size_t size) {
    return marked_block(size, 1);
}

void plugin_free(void* block, size_t size, size_t seed) {
    static void (*volatile stored_free)(void*) = free;
    CHECK(malloc_usable_size(block) >= size);
    void* larger = realloc(block, 2 * size);
    CHECK(is_marked(larger, size, seed));
    stored_free(larger);
}

// libc allocates the copy with the program's malloc, and the plugin frees it.
void plugin_copy_text(size_t size) {
    char* text = calloc(1, size);
    char* copy = strdup(memset(text, 'x', size - 1));
    CHECK(strcmp(copy, text) == 0);
    free(copy);
    free(text);
}
