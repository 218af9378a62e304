// Most hazard programs end within milliseconds, before anything that watches a program has begun to act. With WARM_UP
// set, a program first reads a table until its standard input ends, and reads it again as it exits.
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "test-apps/hazards/common.h"

char* early_table(void) {
    static char* table;
    if (table != NULL) return table;
    table = malloc(kMiB);
    CHECK(table != NULL);
    return memset(table, 1, kMiB);
}

__attribute__((noinline)) static void read_table(void) {
    const volatile char* table = early_table();
    for (size_t index = 0; index < 500000; ++index) CHECK(table[(index * 4099 & (kMiB - 1)) | 1] == 1);
}

__attribute__((constructor)) static void warm_up(void) {
    if (getenv("WARM_UP") == NULL) return;
    unsetenv("WARM_UP");
    do {
        read_table();
    } while (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 5) <= 0);
    atexit(read_table);
}
