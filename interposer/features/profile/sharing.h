// Detects sharing: which threads have accessed the same part of memory. Both tables are caches, in which a new entry
// replaces whichever had its slot. The caller serialises their use. Zeroed memory is an empty table.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "policy/base/hash.h"
#include "policy/base/units.h"
#include "policy/model/need.h"

namespace memplace::sample {

/// The last visitor of each part of an object, and its filler, for the three sizes of model::RevisitsBySize.
class Visits {
public:
    struct Visit {
        Address address;
        Range block;
        Bytes object_size;  ///< of all the blocks that are taken as one object with it
        std::uint32_t thread;
        std::uint32_t burst;  ///< numbered from 1
    };

    /// What the visit adds to the object's revisits. Only the first of a burst to each part counts.
    model::RevisitsBySize visit(const Visit& visit) {
        model::RevisitsBySize found{};
        auto& [latest, previous] = bursts_of_threads_[visit.thread % bursts_of_threads_.size()];
        if (latest != visit.burst) previous = std::exchange(latest, visit.burst);
        for (std::size_t size = 0; size < found.size(); ++size) {
            Slot& slot = slot_for(visit, size);
            if (slot.burst == visit.burst) continue;
            const auto differs = [&](std::uint32_t earlier) {
                return earlier != 0 && earlier != visit.thread + 1 ? 1.0 : 0;
            };
            // A thread that has not left the part since its last burst has not come back to it.
            if (slot.burst != previous)
                found[size] = {slot.visitor != 0 ? 1.0 : 0, differs(slot.visitor), slot.filler != 0 ? 1.0 : 0,
                               differs(slot.filler)};
            slot.visitor = visit.thread + 1;
            slot.burst = visit.burst;
        }
        return found;
    }

    /// For a write to a block that nothing has been seen to read. False if the fill has long left that part, so that
    /// this is a second pass.
    bool fill(const Visit& visit) {
        constexpr std::uint32_t kBurstsInPassing = 32;
        const Slot& part = slot_for(visit, 1);
        if (part.filler == visit.thread + 1 && visit.burst - part.burst > kBurstsInPassing) return false;
        for (std::size_t size = 0; size < kSizes; ++size) {
            Slot& slot = slot_for(visit, size);
            if (slot.filler == 0) slot.filler = visit.thread + 1;
            slot.burst = visit.burst;
        }
        return true;
    }

private:
    static constexpr unsigned kBits = 14;
    static constexpr std::size_t kSizes = model::RevisitsBySize{}.size();
    struct Slot {
        std::uint64_t part;
        std::uint32_t visitor;  ///< a thread's number plus 1, or 0, like the next
        std::uint32_t filler;
        std::uint32_t burst;
    };

    /// A part never spans blocks, which may well belong to different threads.
    Slot& slot_for(const Visit& visit, std::size_t size) {
        constexpr std::uint64_t kPage = 4096;
        const std::uint64_t length =
            size == 2 ? kPage : std::bit_floor(std::uint64_t{visit.object_size} >> (5 + 4 * size));
        const std::uint64_t part =
            Hash().add(visit.block.begin).add((visit.address - visit.block.begin) / std::max(length, kPage)).value();
        Slot& slot = slots_[size][slot_of(part, kBits)];
        if (slot.part != part) slot = {.part = part};
        return slot;
    }

    std::array<std::array<Slot, 1U << kBits>, kSizes> slots_;
    std::array<std::array<std::uint32_t, 2>, 256> bursts_of_threads_;  ///< the latest, and the one before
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
