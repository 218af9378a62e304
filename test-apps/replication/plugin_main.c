// plugin_main PLUGIN: runs the `main` of a plugin whose libraries stay out of the global scope.

#include <dlfcn.h>

#include "test-apps/hazards/common.h"

int main(int count, char** arguments) {
    CHECK(count == 2);
    return ((int (*)(void))plugin_function(open_plugin(arguments[1], RTLD_NOW | RTLD_LOCAL), "main"))();
}
