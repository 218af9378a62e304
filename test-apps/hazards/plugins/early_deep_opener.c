// Opens a plugin with RTLD_DEEPBIND before the constructors of earlier preloads run, and has it free a block at once.
#include <dlfcn.h>

#include "test-apps/hazards/common.h"

__attribute__((constructor)) static void open_early(void) {
    void* plugin = open_plugin("libdeep_bound.so", RTLD_DEEPBIND);
    ((void (*)(void*, size_t, size_t))plugin_function(plugin, "plugin_free"))(marked_block(kMiB, 3), kMiB, 3);
}
