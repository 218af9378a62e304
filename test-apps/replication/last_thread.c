// The main thread ends first. The process must end with the other, and flush what that has printed.

#include <stdio.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

static void* outlive_main(void* table) {
    await_file_backed(table);
    printf("flushed");
    return NULL;
}

int main(void) {
    start_thread(outlive_main, (size_t)load_table(4 * kMiB, 1));
    pthread_exit(NULL);
}
