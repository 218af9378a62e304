// Prints what the allocator answers to empty, overflowing and malformed requests.
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#define SHOW(call) (errno = 0, show(#call, call))

static void show(const char* call, void* block) {
    const int error = errno;
    printf("%s: %s\n", call, block ? "a block" : error ? strerror(error) : "null");
    free(block);
}

static void show_posix_memalign(size_t alignment, size_t size) {
    void* untouched = &alignment;
    void* block = untouched;
    const int error = posix_memalign(&block, alignment, size);
    printf("posix_memalign(%zu, %zu): %s, %s\n", alignment, size, strerror(error),
           block == untouched ? "untouched" : "set");
    if (error == 0) free(block);
}

int main(void) {
    const volatile size_t most = SIZE_MAX, half = SIZE_MAX / 2 + 1, odd = 24, zero = 0;
    void* first = malloc(zero);
    void* second = malloc(zero);
    CHECK(first != second);
    free(first);
    free(second);
    free(NULL);
    CHECK(malloc_usable_size(NULL) == 0);

    SHOW(malloc(zero));
    SHOW(calloc(zero, zero));
    SHOW(realloc(NULL, zero));
    SHOW(aligned_alloc(64, zero));
    SHOW(valloc(zero));
    SHOW(pvalloc(zero));
    SHOW(malloc(most));
    SHOW(malloc(most - 4096));
    SHOW(malloc(half));
    SHOW(malloc(half / 2));
    SHOW(calloc(half, 2));
    SHOW(calloc(half + 8, 2));
    SHOW(reallocarray(NULL, half + 8, 2));
    SHOW(valloc(most - 100));
    SHOW(pvalloc(most - 100));
    SHOW(memalign(4096, most - 100));
    SHOW(memalign(half, 1));
    SHOW(memalign(most, 1));
    SHOW(memalign(odd, 100));
    SHOW(memalign(zero, 100));
    SHOW(aligned_alloc(odd, 100));
    SHOW(aligned_alloc(64, 100));

    const size_t alignments[] = {0, 1, 4, 8, 24, 4096, half}, sizes[] = {0, 100, 4 * kMiB, most - 100};
    for (size_t a = 0; a < COUNT(alignments); ++a) {
        for (size_t s = 0; s < COUNT(sizes); ++s) show_posix_memalign(alignments[a], sizes[s]);
    }

    for (size_t size = 100; size < 20 * kMiB; size *= 300) {
        SHOW(realloc(malloc(size), zero));
        SHOW(reallocarray(malloc(size), zero, 8));
        // A refused realloc leaves the block as it was.
        void* volatile kept = marked_block(size, 0);
        SHOW(realloc(kept, most - 100));
        SHOW(realloc(kept, half / 2));
        SHOW(reallocarray(kept, half + 8, 2));
        check_and_free(kept, size, 0);
    }

    void* page = pvalloc(1);
    CHECK(malloc_usable_size(page) >= (size_t)getpagesize());
    free(page);
}
