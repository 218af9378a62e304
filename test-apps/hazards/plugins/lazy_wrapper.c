// Wraps free and realloc as tracers do, and looks up the next definition anew at each call.
#include <dlfcn.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

static __thread __attribute__((tls_model("initial-exec"))) bool is_looking_up;

static Function next_definition(const char* name) {
    is_looking_up = true;
    const Function function = plugin_function(RTLD_NEXT, name);
    is_looking_up = false;
    return function;
}

void free(void* block) {
    if (!is_looking_up) ((void (*)(void*))next_definition("free"))(block);  // dlsym frees its last message
}

void* realloc(void* block, size_t size) {
    return ((void* (*)(void*, size_t))next_definition("realloc"))(block, size);
}
