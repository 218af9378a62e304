// errno starts as 0, is left alone by calls that succeed, and is ENOMEM after one that fails.
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

int main(void) {
    CHECK(errno == 0);
    for (size_t size = 1; size <= 64 * kMiB; size *= 4) {
        errno = EDOM;
        void* blocks[] = {malloc(size), calloc(size, 1), aligned_alloc(256, size), realloc(malloc(size), 2 * size)};
        CHECK(errno == EDOM);
        for (size_t index = 0; index < COUNT(blocks); ++index) free(mark(blocks[index], 1, 0));
        CHECK(errno == EDOM);
    }
    churn(0, 1000);
    CHECK(errno == EDOM);

    const volatile size_t impossible = PTRDIFF_MAX / 2;
    CHECK(malloc(impossible) == NULL && errno == ENOMEM);
    puts("done");
}
