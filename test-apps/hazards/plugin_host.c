// A C program that loads each plugin in turn, calls its `work` and unloads it.
#include <dlfcn.h>
#include <stdio.h>

#include "test-apps/hazards/common.h"

static void show_global_scope(void) {
    const char* names[] = {"_Unwind_RaiseException", "__cxa_throw", "__cxa_demangle", "_ULx86_64_step",
                           "numa_available"};
    for (size_t index = 0; index < COUNT(names); ++index) {
        printf("%s is %s\n", names[index], dlsym(RTLD_DEFAULT, names[index]) ? "global" : "not global");
    }
}

int main(int argc, char** argv) {
    churn(0, 100);
    for (int index = 1; index < argc; ++index) {
        void* plugin = open_plugin(argv[index], RTLD_LOCAL);
        plugin_function(plugin, "work")();
        CHECK(dlclose(plugin) == 0);
    }
    show_global_scope();
}
