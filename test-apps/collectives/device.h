// A stand-in for a GPU's memory: addresses at which any load faults, and which device.c lets the MPI library reach.
#pragma once

#include <stdint.h>

static const uintptr_t kDeviceBit = (uintptr_t)1 << 54;

static inline void* on_device(void* memory) {
    return (void*)((uintptr_t)memory | kDeviceBit);
}
