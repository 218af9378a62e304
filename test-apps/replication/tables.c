#include "test-apps/replication/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "test-apps/hazards/common.h"

uint64_t table_word(uint64_t seed, size_t index) {
    const uint64_t mixed = (seed << 40 ^ index) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 31;
}

__attribute__((noinline)) uint64_t* load_table(size_t size, uint64_t seed) {
    uint64_t* table = malloc(size);
    CHECK(table != NULL);
    for (size_t i = 0; i < size / sizeof *table; ++i) table[i] = table_word(seed, i);
    return table;
}

__attribute__((noinline)) uint64_t* load_sparse_table(size_t size, size_t step) {
    uint64_t* table = malloc(size);
    CHECK(table != NULL);
    for (size_t i = 0; i < size / sizeof *table; i += step / sizeof *table) table[i] = table_word(1, i);
    return table;
}

__attribute__((noinline)) uint64_t read_word(const uint64_t* table, size_t index) {
    return ((const volatile uint64_t*)table)[index];
}

__attribute__((noinline)) uint64_t sum_words(const uint64_t* table, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; ++i) sum += table[i];
    return sum;
}

typedef struct {
    bool is_writable;
    bool is_of_file;
} Mapping;

static Mapping mapping_at(const char* path, const void* address) {
    FILE* maps = fopen(path, "r");
    CHECK(maps != NULL);
    Mapping found = {0};
    for (char line[4352]; fgets(line, sizeof line, maps) != NULL;) {
        char* rest = line;
        const uintptr_t begin = strtoul(rest, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        if ((uintptr_t)address < begin || (uintptr_t)address >= end) continue;
        found = (Mapping){rest[2] == 'w', strchr(rest, '/') != NULL};
        break;
    }
    fclose(maps);
    return found;
}

bool is_file_backed(const void* address) {
    return mapping_at("/proc/thread-self/maps", address).is_of_file;
}

bool is_writable(int process, const void* address) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", process);
    return mapping_at(path, address).is_writable;
}

void await_file_backed(const void* address) {
    for (const double start = seconds_now(); !is_file_backed(address); sleep_milliseconds(20))
        CHECK(seconds_now() - start < 120);
}

void sleep_milliseconds(long count) {
    struct timespec left = {count / 1000, count % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {
    }
}

double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
