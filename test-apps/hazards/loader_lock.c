// One thread allocates inside dl_iterate_phdr, and so under the loader's lock, while others load a plugin and
// allocate at new sites.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "test-apps/hazards/common.h"

enum { kRounds = 100 };

static const char* plugin_path;

static int allocate_in_callback(struct dl_phdr_info* module, size_t size, void* next_site) {
    (void)module, (void)size;
    churn((*(size_t*)next_site)++, 1);
    check_and_free(marked_block(kMiB / 4, 0), kMiB / 4, 0);
    return 0;
}

static void* iterate(void* first) {
    size_t next_site = (size_t)first;
    for (int round = 0; round < kRounds; ++round) dl_iterate_phdr(allocate_in_callback, &next_site);
    return NULL;
}

static void* load(void* first) {
    for (size_t round = 0; round < kRounds; ++round) {
        void* plugin = open_plugin(plugin_path, RTLD_LOCAL);
        plugin_function(plugin, "work")();
        churn((size_t)first + round * 10, 10);
        CHECK(dlclose(plugin) == 0);
    }
    return NULL;
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    plugin_path = argv[1];
    const pthread_t threads[] = {start_thread(iterate, 0), start_thread(load, 1000), start_thread(load, 2000)};
    for (size_t index = 0; index < COUNT(threads); ++index) join_thread(threads[index]);
    puts("done");
}
