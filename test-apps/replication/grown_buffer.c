// Registers a buffer with a device and grows it in place. A later table gets other pages, but the buffer must keep all
// of its own: a registration of the added part looks like one that is already known.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

long ibv_reg_mr(void* domain, void* buffer, size_t size, int access);

int main(void) {
    const size_t size = 4 * kMiB;
    char* buffer = (char*)load_table(size, 1);
    const uintptr_t start = (uintptr_t)buffer;
    ibv_reg_mr(NULL, buffer, size, 0);
    buffer = realloc(buffer, 3 * size);
    CHECK((uintptr_t)buffer == start);
    memset(buffer + size, 1, 2 * size);
    ibv_reg_mr(NULL, buffer, 3 * size, 0);

    await_file_backed(load_table(size, 2) + size / 16);
    sleep_milliseconds(500);
    puts(is_file_backed(buffer + 2 * size) ? "replaced" : "kept");
    free(buffer);
}
