#include "test-apps/steering/kernels.h"

#include <stddef.h>

#define APART __attribute__((noinline))

enum { kRun = 256 };

// Not constant, so that code reaches them relative to RIP.
static volatile uint32_t salt = 12345;
static _Thread_local volatile uint32_t own_salt = 678;

static const uint32_t* run_at(const uint32_t* table, uint64_t key) {
    return table + key % (kEntries - kRun);
}

static uint64_t chase(const uint32_t* table, uint64_t key) {
    for (int i = 0; i < kRun; ++i) key = key * 3 + table[key % kEntries];
    return key;
}

static uint64_t add_up(const uint32_t* table, uint64_t key) {
    uint32_t sum = 0;
    for (int pass = 0; pass < 8; ++pass) {
        const uint32_t* run = run_at(table, mix(key + (uint64_t)pass));
        for (int i = 0; i < kRun; ++i) sum += run[i];
    }
    return sum;
}

static uint64_t gather(const uint32_t* table, uint64_t key) {
    const uint32_t* run = run_at(table, key);
    uint32_t sum = 0;
    for (int i = 0; i < kRun; ++i) sum += table[(int)(run[i] % kEntries)];
    return sum;
}

static uint64_t weigh(const uint32_t* table, uint64_t key) {
    const uint32_t* run = run_at(table, key);
    double sum = 0;
    for (int i = 0; i < kRun; ++i) sum += 0.25 * (double)(run[i] >> 8) + salt + own_salt;
    return (uint64_t)sum;
}

static uint64_t descend(const uint32_t* table, uint64_t key) {
    uint64_t found = 0;
    for (int search = 0; search < 12; ++search) {
        size_t low = 0;
        size_t high = kEntries;
        key = mix(key);
        while (high - low > 1) {
            const size_t middle = (low + high) / 2;
            *(table[middle] < (uint32_t)key ? &low : &high) = middle;
        }
        found += low;
    }
    return found;
}

static uint64_t switch_on(const uint32_t* table, uint64_t key) {
    const uint32_t* run = run_at(table, key);
    for (int i = 0; i < kRun / 2; ++i) {
        switch (run[i] % 8) {
            case 0:
                key += run[i + 1];
                break;
            case 1:
                key ^= (uint64_t)run[i + 2] << 9;
                __attribute__((fallthrough));
            case 2:
                key -= run[i + 3];
                break;
            case 3:
                key *= run[i + 4] | 1;
                break;
            case 4:
                key = mix(key + run[i + 5]);
                break;
            case 5:
                key += run[i + 6] >> 3;
                break;
            default:
                key = ~key;
        }
    }
    return key;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
static uint64_t interpret(const uint32_t* table, uint64_t key) {
    static const void* const kOperations[] = {&&add, &&flip, &&shift};
    const uint32_t* next = run_at(table, key);
    const uint32_t* end = next + kRun / 2;
add:
    key += *next++;
    if (next < end) goto* kOperations[*next % 3];
    return key;
flip:
    key ^= *next++;
    if (next < end) goto* kOperations[*next % 3];
    return key;
shift:
    key = key * 5 + *next++;
    if (next < end) goto* kOperations[*next % 3];
    return key;
}
#pragma GCC diagnostic pop

// Optimised, it is shorter than a jump.
APART static uint32_t get(const uint32_t* entry) {
    return *entry;
}

static uint64_t call_getter(const uint32_t* table, uint64_t key) {
    uint32_t (*volatile getter)(const uint32_t*) = get;
    const uint32_t* run = run_at(table, key);
    for (int i = 0; i < kRun; ++i) key += getter(run + i);
    return key;
}

APART static uint64_t take_many(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g) {
    return mix(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g);
}

static uint64_t read_between_calls(const uint32_t* table, uint64_t key) {
    const uint32_t* run = run_at(table, key);
    for (int i = 0; i < kRun / 4; ++i)
        key = take_many(key, run[i], run[i + 1], run[i + 2], run[i + 3], run[i + 4], run[i + 5]);
    return key;
}

APART static uint64_t branch_out(const uint32_t* table, uint64_t key, int depth) {
    if (depth == 0) return table[key % kEntries];
    return branch_out(table, key * 2, depth - 1) * 3 + branch_out(table, key + table[key % kEntries], depth - 1);
}

static uint64_t recurse(const uint32_t* table, uint64_t key) {
    return branch_out(table, key, 6);
}

#ifndef KERNELS
#define KERNELS subjects
#endif
Kernel* const KERNELS[kKernels] = {
    chase, add_up, gather, weigh, descend, switch_on, interpret, call_getter, read_between_calls, recurse};
