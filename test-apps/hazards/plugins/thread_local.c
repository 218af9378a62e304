// A plugin whose thread-local storage the loader allocates with malloc, at each thread's first use.
#include "test-apps/hazards/common.h"

static _Thread_local size_t calls[512];

void work(void) {
    const size_t call = calls[511]++;
    check_and_free(marked_block(5000, call), 5000, call);
}
