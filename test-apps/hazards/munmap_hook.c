// Keeps a registration cache as MPI libraries do, and counts the blocks whose pages were replaced without its hearing.
// Like MVAPICH2's, its hook is on munmap alone. A pipe stands in for the network card: vmsplice makes it hold a page.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static char* volatile registered;

int munmap(void* address, size_t size) {
    if ((uintptr_t)registered - (uintptr_t)address < size) registered = NULL;
    return (int)syscall(SYS_munmap, address, size);
}

static bool goes_stale(size_t size, bool zeroed, unsigned pause) {
    int card[2];
    CHECK(pipe(card) == 0);
    char* block = memset(malloc(size), 1, size);
    registered = block + size / 2;
    CHECK(vmsplice(card[1], &(struct iovec){registered, 1}, 1, 0) == 1);
    free(block);
    sleep(pause);

    block = memset(zeroed ? calloc(1, size) : malloc(size), 2, size);
    char sent = 0;
    CHECK(read(card[0], &sent, 1) == 1);
    const bool is_stale = (uintptr_t)registered - (uintptr_t)block < size && sent != 2;
    free(block);
    close(card[0]);
    close(card[1]);
    return is_stale;
}

// The other libraries patch the code of these functions, wherever dlsym finds them. That must be in libc, whose own
// malloc calls them directly.
static void check_patched_functions(void) {
    void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    const char* names[] = {"madvise", "mmap", "munmap", "mremap", "shmat", "shmdt", "brk", "sbrk"};
    for (size_t index = 0; index < COUNT(names); ++index) {
        if (dlsym(RTLD_NEXT, names[index]) != dlsym(libc, names[index])) printf("%s is not libc's\n", names[index]);
    }
}

int main(void) {
    check_patched_functions();
    const size_t sizes[] = {kMiB / 4, 8 * kMiB, 40 * kMiB};
    int stale = 0;
    for (size_t index = 0; index < 4 * COUNT(sizes); ++index) stale += goes_stale(sizes[index / 4], index % 2, 0);
    stale += goes_stale(40 * kMiB, false, 2) + goes_stale(24 * kMiB, false, 0) + goes_stale(24 * kMiB, false, 2);
    printf("%d stale\n", stale);
}
