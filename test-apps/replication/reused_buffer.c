// Registers a buffer as MPI does, keeps the registration after `free`, and waits until a table at the same address has
// been given other pages. The cache must have heard by then. Like MVAPICH2's, it listens to munmap.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

long ibv_reg_mr(void* domain, void* buffer, size_t size, int access);

static volatile uintptr_t registered;

int munmap(void* address, size_t size) {
    if (registered - (uintptr_t)address < size) registered = 0;
    return (int)syscall(SYS_munmap, address, size);
}

int main(void) {
    const size_t size = 3 * kMiB;
    uint64_t* buffer = load_table(size, 1);
    const uintptr_t middle = (uintptr_t)buffer + size / 2;
    ibv_reg_mr(NULL, buffer, size, 0);
    registered = middle;
    free(buffer);

    const uint64_t* table = load_table(size, 2);
    CHECK(middle - (uintptr_t)table < size);
    await_file_backed(table + (middle - (uintptr_t)table) / 8);
    puts(registered == 0 ? "heard" : "stale");
}
