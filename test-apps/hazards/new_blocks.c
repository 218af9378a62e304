// Counts on what glibc's large blocks are always like: free of all that was done to the block before, zeroed from 32
// MiB, with room at both ends, and counted by mallinfo.
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

/// Whether the mapping that holds the address has one of the two-letter flags, as in "dc wf".
static bool has_flag(const void* address, const char* flags) {
    FILE* file = fopen("/proc/self/smaps", "r");
    bool is_inside = false, found = false;
    for (char line[512]; fgets(line, sizeof line, file);) {
        char* after = NULL;
        const uintptr_t start = strtoul(line, &after, 16);
        if (*after == '-') is_inside = start <= (uintptr_t)address && (uintptr_t)address < strtoul(after + 1, NULL, 16);
        for (const char* flag = line + 9; is_inside && strncmp(line, "VmFlags:", 8) == 0 && flag[0] > ' '; flag += 3)
            found |= memmem(flags, strlen(flags), flag, 2) != NULL;
    }
    fclose(file);
    return found;
}

static void alter(char* pages, size_t size, int way) {
    const int advice[] = {MADV_DONTFORK, MADV_WIPEONFORK, MADV_DONTDUMP, MADV_RANDOM};
    if (way < 4) CHECK(madvise(pages, size, advice[way]) == 0);
    if (way == 4) CHECK(mprotect(pages, size, PROT_NONE) == 0);
    if (way == 5) CHECK(mlock(pages, size) == 0);
    if (way == 6) CHECK(syscall(SYS_madvise, pages, size, MADV_DONTFORK) == 0);
    if (way == 7) CHECK(mmap(pages, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages);
}

/// The rounds in between let a pool come to trust the site.
static void inherit_nothing(size_t size, int rounds) {
    const size_t page = (size_t)getpagesize();
    for (int round = 0; round < rounds; ++round) {
        char* block = memset(aligned_alloc(page, size), 7, size);
        CHECK(!has_flag(block + size / 2, "dc wf dd rr lo sh"));
        if (round % 3 == 2) alter(block + size / 2, 4 * page, round / 3);
        free(block);
    }
}

static void inherit_nothing_at_first(void) {
    for (int way = 0; way < 8; ++way) {
        const size_t size = kMiB * (size_t)(1 + way);  // each is beyond glibc's threshold so far
        char* block = memset(aligned_alloc((size_t)getpagesize(), size), 1, size);
        alter(block, size / 2, way);
        free(block);
        inherit_nothing(size, 1);
    }
}

static void read_zeroes(void) {
    const size_t count = 40 * kMiB / sizeof(long);
    for (int round = 0; round < 5; ++round) {
        volatile long* array = malloc(count * sizeof(long));
        for (size_t index = 0; index < count; index += 8) CHECK(array[index]++ == 0);
        free((void*)array);
    }
}

static void stray_from_the_ends(size_t size, size_t alignment) {
    volatile char* blocks[4];
    for (size_t index = 0; index < COUNT(blocks); ++index)
        blocks[index] = memset(aligned_alloc(alignment, size), 1, size);
    for (size_t index = 0; index < COUNT(blocks); ++index) {
        (void)blocks[index][-8];
        blocks[index][size + 7] = 99;
    }
    for (size_t index = 0; index < COUNT(blocks); ++index) CHECK(blocks[index][0] == 1 && blocks[index][7] == 1);
}

static void be_counted(void) {
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // glibc before 2.33 has no other
    const struct mallinfo before = mallinfo();
    void* large = malloc(100 * kMiB);
    void* medium = malloc(64 << 10);
    const struct mallinfo during = mallinfo();
    CHECK((during.hblkhd - before.hblkhd) >> 20 == 100 && during.uordblks - before.uordblks >= 64 << 10);
    free(large);
    free(medium);
    const struct mallinfo after = mallinfo();
    CHECK(after.hblkhd == before.hblkhd && after.uordblks == before.uordblks);
}

static void leave_room_under_a_limit(void) {
    for (int round = 0; round < 3; ++round) free(memset(malloc(64 * kMiB), 1, 64 * kMiB));
    const rlim_t limit = (rlim_t)status_kib("VmSize:") * 1024;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit + 100 * kMiB, RLIM_INFINITY}) == 0);
    for (int round = 0; round < 3; ++round) free(memset(malloc(64 * kMiB), 1, 64 * kMiB));
    CHECK(mmap(NULL, 90 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "zeroes") == 0) read_zeroes();
    free(malloc(64 << 10));
    be_counted();
    stray_from_the_ends(256 << 10, 16);
    stray_from_the_ends(512 << 10, 4096);
    inherit_nothing_at_first();
    inherit_nothing(32 * kMiB, 25);
    read_zeroes();
    leave_room_under_a_limit();
    puts("done");
}
