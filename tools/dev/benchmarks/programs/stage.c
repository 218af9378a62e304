/* Times the staging copies and memcpy in turn, and prints one line of seconds for each round.
 *
 *   stage-bench BYTES ROUNDS
 */
#include <memplace/stage.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

typedef void Copy(void* to, const void* from, size_t bytes);

static void by_memcpy(void* to, const void* from, size_t bytes) {
    memcpy(to, from, bytes);
}
static void by_write_back(void* to, const void* from, size_t bytes) {
    memplace_stage_write_back(to, from, bytes);
}

static double seconds_for(Copy* volatile copy, char* to, const char* from, size_t bytes) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    copy(to, from, bytes);
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (memcmp(to, from, bytes) != 0) abort();
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}

static char* new_buffer(size_t bytes) {
    void* buffer = NULL;
    if (posix_memalign(&buffer, 2 << 20, bytes) != 0) abort();
    madvise(buffer, bytes, MADV_HUGEPAGE);
    return memset(buffer, 0, bytes);
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const size_t bytes = strtoul(argv[1], NULL, 10);
    const long rounds = strtol(argv[2], NULL, 10);
    char* from = new_buffer(bytes);
    char* to = new_buffer(bytes);
    Copy* const copies[] = {by_memcpy, memplace_stage_copy, by_write_back};
    printf("%s\n", memplace_stage_instructions());
    for (long round = 0; round < rounds; ++round) {
        double seconds[3];
        for (long turn = round; turn < round + 3; ++turn) {
            memset(from, from[0] + 1, bytes); /* every line changes */
            seconds[turn % 3] = seconds_for(copies[turn % 3], to, from, bytes);
        }
        printf("%g %g %g %g\n", seconds[0], seconds[1], seconds[2], seconds_for(by_write_back, to, from, bytes));
    }
    free(from);
    free(to);
    return 0;
}
