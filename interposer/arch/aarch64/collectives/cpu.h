// The AArch64 versions of the operations that collectives/shm/cpu.h describes. Include that file, not this one.
#pragma once

#include <cstddef>
#include <cstring>

namespace memplace::collectives {

inline void relax() {}

inline void own_line(const void* address) {
    __builtin_prefetch(address, 1);
}

inline void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
    std::memcpy(to, from, bytes);
}

}  // namespace memplace::collectives
