// Usage: mapping_loop anonymous|file PAIRS
// Keeps 100 mappings from `map_tables`, and makes PAIRS pairs of mmap and munmap elsewhere, of memory that it never
// touches. Prints the nanoseconds that a pair took.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "test-apps/hazards/common.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((noipa)) static void map_tables(void) {
    for (int count = 0; count < 100; ++count)
        CHECK(mmap(NULL, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    const int file = strcmp(argv[1], "file") == 0 ? open(argv[0], O_RDONLY) : -1;
    const size_t pairs = strtoul(argv[2], NULL, 10);
    map_tables();
    const double start = now();
    for (size_t pair = 0; pair < pairs; ++pair)
        CHECK(munmap(mmap(NULL, kMiB / 4, PROT_READ, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0),
                     kMiB / 4) == 0);
    printf("%.3f\n", (now() - start) / (double)pairs);
}
