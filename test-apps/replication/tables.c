#include "test-apps/replication/tables.h"

#include <stdio.h>
#include <stdlib.h>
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

__attribute__((noinline)) uint64_t read_word(const uint64_t* table, size_t index) {
    return ((const volatile uint64_t*)table)[index];
}

__attribute__((noinline)) uint64_t sum_words(const uint64_t* table, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; ++i) sum += table[i];
    return sum;
}

bool is_file_backed(const void* address) {
    FILE* maps = fopen("/proc/thread-self/maps", "r");
    CHECK(maps != NULL);
    bool found = false;
    for (char line[4352]; !found && fgets(line, sizeof line, maps) != NULL;) {
        char* rest = line;
        const uintptr_t begin = strtoul(rest, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        if ((uintptr_t)address < begin || (uintptr_t)address >= end || rest[2] == 'w') continue;
        while (*rest != '\0' && *rest != '/') ++rest;
        found = *rest == '/';
    }
    fclose(maps);
    return found;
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
