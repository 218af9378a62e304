// Only local functions allocate: 16 MiB once, and 1 MiB in each of five steps. It is a program and a library alike.
#include <stdlib.h>

static void* volatile kept;

static __attribute__((noinline)) void make_table(void) {
    kept = malloc(16 << 20);
}

static __attribute__((noinline)) void step(void) {
    kept = malloc(1 << 20);
    free(kept);
}

int main(void) {
    make_table();
    for (int count = 0; count < 5; ++count) step();
    return 0;
}
