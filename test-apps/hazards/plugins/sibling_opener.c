// Opens a library that only its own RUNPATH of $ORIGIN finds. dlopen takes that from its caller.
#include <dlfcn.h>

#include "test-apps/hazards/common.h"

void work(void) {
    void* sibling = dlopen("libsibling.so", RTLD_NOW);
    CHECK(sibling != NULL);
    plugin_function(sibling, "work")();
}
