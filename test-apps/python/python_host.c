// python_host LIBRARY CODE: loads libpython, runs the code in two interpreters in turn, and unloads it. Another thread
// allocates all the while.
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

static atomic_bool is_done;

static void* allocate_meanwhile(void* unused) {
    while (!is_done) free(malloc(64 << 10));
    return unused;
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    const pthread_t other = start_thread(allocate_meanwhile, 0);
    void* python = open_plugin(argv[1], RTLD_NOW | RTLD_GLOBAL);
    for (int round = 0; round < 2; ++round) {
        plugin_function(python, "Py_Initialize")();
        CHECK(((int (*)(const char*))plugin_function(python, "PyRun_SimpleString"))(argv[2]) == 0);
        plugin_function(python, "Py_Finalize")();
    }
    CHECK(dlclose(python) == 0);
    free(malloc(64 << 10));
    is_done = true;
    join_thread(other);
    puts("done");
    return 0;
}
