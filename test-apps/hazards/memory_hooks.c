// Hooks munmap and madvise, and allocates inside them, as an MPI's registration cache does. With an argument it also
// counts the blocks whose pages went away unseen by the hooks, which would leave such a cache stale.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kBlocks = 24, kSize = 16 << 20 };

static char* middles[kBlocks];
static _Atomic bool announced[kBlocks];

static void announce(void* address, size_t size) {
    for (size_t index = 0; index < kBlocks; ++index) {
        if ((uintptr_t)middles[index] - (uintptr_t)address < size) announced[index] = true;
    }
    check_and_free(marked_block(64, 0), 64, 0);
    check_and_free(marked_block(kMiB / 4, 0), kMiB / 4, 0);
}

int munmap(void* address, size_t size) {
    announce(address, size);
    return (int)syscall(SYS_munmap, address, size);
}

int madvise(void* address, size_t size, int advice) {
    if (advice == MADV_DONTNEED || advice == MADV_REMOVE || advice == MADV_FREE) announce(address, size);
    return (int)syscall(SYS_madvise, address, size, advice);
}

int main(int argc, char** argv) {
    (void)argv;
    char* blocks[kBlocks];
    for (size_t index = 0; index < kBlocks; ++index) {
        blocks[index] = malloc(kSize);
        CHECK(blocks[index] != NULL);
        middles[index] = (char*)((uintptr_t)(blocks[index] + kSize / 2) & -(uintptr_t)getpagesize());
        *middles[index] = 1;
    }
    for (size_t index = 0; index < kBlocks; ++index) free(blocks[index]);
    churn(0, 500);
    puts("done");
    if (argc == 1) return 0;

    // An allocator may hold on to freed memory for a while.
    int gone = 0, unseen = 0;
    for (int patience = 300; gone == 0 && patience > 0; --patience) {
        usleep(100 * 1000);
        churn(0, 100);
        for (size_t index = 0; index < kBlocks; ++index) {
            unsigned char resident = 0;
            if (mincore(middles[index], 1, &resident) == 0 && (resident & 1)) continue;
            ++gone;
            unseen += !announced[index];
        }
    }
    printf("%s gone, %d unseen\n", gone ? "some" : "none", unseen);
}
