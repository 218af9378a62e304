// A preload that does for any program what `where` does for itself. It goes first in LD_PRELOAD, notes the blocks of
// 256 KiB or more that come from malloc, realloc and posix_memalign, and when one is freed writes a line of JSON to
// stderr with the caller's name and the node of every page. For programs that allocate such blocks on one thread.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/probes/pages.h"

#define NEXT(name)                 \
    static __typeof__(name)* next; \
    if (next == NULL) next = (__typeof__(name)*)plugin_function(RTLD_NEXT, #name)

static struct Block {
    void* address;
    size_t size;
    void* caller;
} blocks[4096];
static size_t block_count;

static void* note(void* address, size_t size, void* caller) {
    if (address == NULL || size < kMiB / 4 || size > 256 * kMiB) return address;
    CHECK(block_count < COUNT(blocks));
    blocks[block_count++] = (struct Block){address, size, caller};
    return address;
}

static void report(void* address) {
    static char letters[1 << 17], line[sizeof letters + 1024];
    for (size_t index = 0; index < block_count; ++index) {
        if (blocks[index].address != address) continue;
        Dl_info caller = {0};
        dladdr(blocks[index].caller, &caller);
        *write_nodes(letters, address, blocks[index].size) = '\0';
        const int length = snprintf(line, sizeof line, "{\"name\": \"%.900s\", \"pages\": \"%s\"}\n",
                                    caller.dli_sname ? caller.dli_sname : "", letters);
        CHECK(write(STDERR_FILENO, line, (size_t)length) == length);
        blocks[index] = blocks[--block_count];
        return;
    }
}

void* malloc(size_t size) {
    NEXT(malloc);
    return note(next(size), size, __builtin_return_address(0));
}

void* realloc(void* address, size_t size) {
    NEXT(realloc);
    report(address);
    return note(next(address, size), size, __builtin_return_address(0));
}

int posix_memalign(void** address, size_t alignment, size_t size) {
    NEXT(posix_memalign);
    const int error = next(address, alignment, size);
    if (error == 0) note(*address, size, __builtin_return_address(0));
    return error;
}

void free(void* address) {
    NEXT(free);
    report(address);
    next(address);
}
