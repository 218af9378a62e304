// An RTLD_DEEPBIND plugin and its host free each other's blocks. With a second argument, each frees only its own.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

int main(int argc, char** argv) {
    CHECK(argc >= 2);
    void* plugin = open_plugin(argv[1], RTLD_DEEPBIND);
    void* (*plugin_allocate)(size_t) = (void* (*)(size_t))plugin_function(plugin, "plugin_allocate");
    void (*plugin_free)(void*, size_t, size_t) =
        (void (*)(void*, size_t, size_t))plugin_function(plugin, "plugin_free");
    void (*plugin_copy_text)(size_t) = (void (*)(size_t))plugin_function(plugin, "plugin_copy_text");
    for (size_t size = 16; size <= 16 * kMiB; size *= 4) {
        plugin_free(plugin_allocate(size), size, 1);
        check_and_free(marked_block(size, 2), size, 2);
        if (argc > 2) continue;
        check_and_free(plugin_allocate(size), size, 1);
        check_and_free(realloc(plugin_allocate(size), 2 * size), size, 1);
        plugin_free(marked_block(size, 2), size, 2);
        plugin_copy_text(size);
    }
    puts("done");
}
