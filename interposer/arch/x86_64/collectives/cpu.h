// The x86-64 versions of the operations that collectives/shm/cpu.h describes. Include that file, not this one.
#pragma once

#include <emmintrin.h>

namespace memplace::collectives {

inline void relax() {
    _mm_pause();
}

inline void own_line(const void* address) {
    asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
}

}  // namespace memplace::collectives
