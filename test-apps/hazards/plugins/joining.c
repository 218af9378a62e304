// A plugin whose constructor and destructor, which run under the loader's lock, wait for a thread that allocates.
#include "test-apps/hazards/common.h"

static void* allocate_at_new_sites(void* first) {
    churn((size_t)first, 100);
    check_and_free(marked_block(8 * kMiB, 0), 8 * kMiB, 0);
    return NULL;
}

__attribute__((constructor)) static void load(void) {
    join_thread(start_thread(allocate_at_new_sites, 0));
}
__attribute__((destructor)) static void unload(void) {
    join_thread(start_thread(allocate_at_new_sites, 100));
}

void work(void) {
    churn(200, 10);
}
