// Detects sharing: which threads have accessed the same part of memory. Both tables are caches, in which a new entry
// replaces whichever had its slot. The caller serialises their use. Zeroed memory is an empty table.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "policy/base/hash.h"
#include "policy/base/units.h"

namespace memplace::sample {

/// The last visitor of each 512th of a block, or each page of a smaller one.
class Visits {
public:
    /// The thread that was last there, unless that was in this very burst.
    std::optional<std::uint32_t> visit(Address address, Bytes block_size, std::uint32_t thread, std::uint32_t burst) {
        const auto shift = static_cast<unsigned>(std::bit_width<std::uint64_t>(std::max(block_size / 1024, 2 * kKiB)));
        const Address part = address >> shift << 6 | shift;
        const Slot before = std::exchange(slots_[slot_of(part, kBits)], {part, thread, burst});
        return before.part == part && before.burst != burst ? std::optional(before.thread) : std::nullopt;
    }

private:
    static constexpr unsigned kBits = 15;
    struct Slot {
        Address part;
        std::uint32_t thread;
        std::uint32_t burst;
    };
    std::array<Slot, 1U << kBits> slots_;
};

/// Which bytes of a cache line its first writer wrote, and which all the others did.
class WrittenLines {
public:
    static constexpr Bytes kLine = 64;

    /// Whether the line keeps passing between writers that have no byte in common.
    bool is_falsely_shared(Address address, Bytes size, std::uint32_t thread) {
        constexpr std::uint32_t kTurnsToBeSure = 6;
        Slot& slot = slots_[slot_of(address / kLine, kBits)];
        if (slot.line != address / kLine) slot = {.line = address / kLine, .first = thread, .last = thread};
        const std::uint64_t bytes = (size >= kLine ? ~std::uint64_t{0} : (std::uint64_t{1} << size) - 1)
                                    << address % kLine;
        (thread == slot.first ? slot.of_first : slot.of_others) |= bytes;
        if (std::exchange(slot.last, thread) != thread) ++slot.turns;
        return slot.turns >= kTurnsToBeSure && slot.of_others != 0 && (slot.of_first & slot.of_others) == 0;
    }

private:
    static constexpr unsigned kBits = 13;
    struct Slot {
        Address line;
        std::uint32_t first;
        std::uint32_t last;
        std::uint32_t turns;
        std::uint64_t of_first;
        std::uint64_t of_others;
    };
    std::array<Slot, 1U << kBits> slots_;
};

}  // namespace memplace::sample
