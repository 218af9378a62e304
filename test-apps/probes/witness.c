// A preload that tells whether anything has placed a program's heap. Just before main it allocates a large block. If
// that has a memory policy, or lies far from where allocators find memory, it creates the file that WITNESS_FILE names.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_far(const void* one, const void* other) {
    return llabs((intptr_t)one - (intptr_t)other) > (intptr_t)64 << 30;
}

static bool is_placed(void* block) {
    enum { kOfAddress = 2 };
    int policy = 0;
    syscall(SYS_get_mempolicy, &policy, NULL, 0, block, kOfAddress);
    void* mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(mapping, 1);
    return policy != 0 || (is_far(block, mapping) && is_far(block, sbrk(0)));
}

static void look(void) {
    const char* path = getenv("WITNESS_FILE");
    if (path == NULL || access(path, F_OK) == 0) return;
    void* volatile block = malloc(40 << 20);
    if (block != NULL && is_placed(block)) close(creat(path, 0600));
    free(block);
}

typedef int Start(void*, int, char**, void*, void*, void*, void*);

// Every library's constructor has run by now, whatever the order of the preloads.
// NOLINTNEXTLINE(*-reserved-identifier,*-naming): libc's name
__attribute__((visibility("default"))) Start __libc_start_main;
int __libc_start_main(void* body, int count, char** words, void* init, void* fini, void* loader_fini, void* stack) {
    const union {
        void* address;
        Start* function;
    } next = {dlsym(RTLD_NEXT, "__libc_start_main")};
    const int error = errno;
    look();
    errno = error;
    return next.function(body, count, words, init, fini, loader_fini, stack);
}
