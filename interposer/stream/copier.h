// Non-temporal copying, which writes to memory past the caches, in the widest instructions that the CPU has. It does
// not wait to win the target back from another processor's cache, and evicts nothing. Any thread may call it.
#pragma once

#include <cstddef>
#include <span>

#include "policy/base/units.h"

namespace memplace::stream {

inline constexpr Bytes kLine = 64;

struct Copier {
    void copy(void* to, const void* from, Bytes size) const;
    /// Writes only the lines that differ, and returns how many bytes that was.
    Bytes write_back(void* to, const void* from, Bytes size) const;

    const char* name;
    // The same for whole lines of `to`. Other threads may read what they wrote once they return.
    void (*copy_lines)(std::byte* to, const std::byte* from, Bytes size);
    Bytes (*write_back_lines)(std::byte* to, const std::byte* from, Bytes size);
};

extern const Copier kPortableCopier;

/// All that this CPU can run, the best first.
std::span<const Copier* const> usable_copiers();

inline const Copier& best_copier() {
    return *usable_copiers().front();
}

}  // namespace memplace::stream
