// Fills a table and reads it for a while, enters a user namespace, which needs a process with one thread, and goes on.
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

int main(void) {
    const size_t size = 16 * kMiB;
    void* table = marked_block(size, 1);
    for (int round = 0; round < 30; ++round) CHECK(is_marked(table, size, 1) && usleep(10000) == 0);
    fprintf(stderr, "threads: %ld\n", status_kib("Threads:"));
    puts(unshare(CLONE_NEWUSER) == 0 ? "entered" : strerror(errno));
    CHECK(is_marked(table, size, 1));
    check_and_free(mark(table, size, 2), size, 2);
    check_and_free(marked_block(size, 3), size, 3);
}
