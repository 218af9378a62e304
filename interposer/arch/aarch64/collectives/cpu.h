// The AArch64 versions of the operations that collectives/shm/cpu.h describes. Include that file, not this one.
#pragma once

namespace memplace::collectives {

inline void relax() {}

inline void own_line(const void* address) {
    __builtin_prefetch(address, 1);
}

}  // namespace memplace::collectives
