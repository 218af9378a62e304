// Ways to read a table, in the forms that compilers give them. kernels.c is compiled twice, so that the same source
// can read a twin of the table by other instructions.
#pragma once

#include <stdint.h>

enum { kEntries = 1 << 20, kKernels = 10 };

// Its result depends on the table's contents and the key alone.
typedef uint64_t Kernel(const uint32_t* table, uint64_t key);

extern Kernel* const subjects[kKernels];
extern Kernel* const references[kKernels];

static inline uint64_t mix(uint64_t value) {
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15U + 1;
    return value ^ value >> 29;
}
