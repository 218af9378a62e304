// Counts the sampling bursts that have begun at each code address, so that later ones explore new code and not the same
// hot loop. Addresses that share a counter are only explored more slowly. Safe in a signal handler. Zeroed memory is an
// empty table.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "policy/base/hash.h"
#include "policy/base/units.h"

namespace memplace::steer {

class Explored {
public:
    bool has(Address code) const { return bursts_[counter_of(code)].load(std::memory_order_relaxed) >= kEnoughBursts; }

    void note_burst_at(Address code) {
        if (!has(code)) bursts_[counter_of(code)].fetch_add(1, std::memory_order_relaxed);
    }

    void forget() {
        for (std::atomic<std::uint8_t>& count : bursts_) count.store(0, std::memory_order_relaxed);
    }

private:
    static constexpr std::uint8_t kEnoughBursts = 6;
    static constexpr Bytes kPlace = 64;
    static constexpr unsigned kSlotBits = 13;

    static std::size_t counter_of(Address code) { return slot_of(code / kPlace, kSlotBits); }

    std::array<std::atomic<std::uint8_t>, 1U << kSlotBits> bursts_{};
};

}  // namespace memplace::steer
