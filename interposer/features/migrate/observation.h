// One timer sample of the migrating addresses that a thread is working on, and the queue that carries samples from the
// signal handler to the helper threads.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "interposer/observe/pace/pace.h"
#include "policy/base/units.h"

namespace memplace::migrate {

struct Observation {
    std::span<const Address> seen() const { return {addresses.data(), count}; }
    bool is_full() const { return count == addresses.size(); }

    /// One address stands for its page.
    void add(Address address) {
        const auto is_beside = [&](Address other) { return (other ^ address) < 4 * kKiB; };
        if (!is_full() && std::ranges::none_of(seen(), is_beside)) addresses[count++] = address;
    }

    Nanoseconds time = 0;
    pid_t thread = 0;
    int cpu = 0;
    pace::Phase named_phase = 0;  ///< 0 outside the phases that the policy or the program names
    Range code;                   ///< covers the instructions that use the addresses; empty if those are unknown
    std::size_t count = 0;
    std::array<Address, 12> addresses{};
};

/// Any thread may push, from a signal handler too, and never waits. One at a time may pop.
class ObservationQueue {
public:
    /// A full queue drops it.
    void push(const Observation& observation) {
        for (std::uint64_t at = pushed_.load();;) {
            Slot& slot = slots_[at % slots_.size()];
            if (slot.turn.load(std::memory_order_acquire) < turn_to_push(at)) return;
            if (!pushed_.compare_exchange_weak(at, at + 1)) continue;
            slot.observation = observation;
            slot.turn.store(turn_to_push(at) + 1, std::memory_order_release);
            return;
        }
    }

    bool pop(Observation& observation) {
        Slot& slot = slots_[popped_ % slots_.size()];
        if (slot.turn.load(std::memory_order_acquire) != turn_to_push(popped_) + 1) return false;
        observation = slot.observation;
        slot.turn.store(turn_to_push(popped_++) + 2, std::memory_order_release);
        return true;
    }

private:
    static constexpr std::size_t kSlots = 1024;
    struct Slot {
        std::atomic<std::uint64_t> turn{0};  ///< goes up by one with each push and each pop
        Observation observation;
    };
    static std::uint64_t turn_to_push(std::uint64_t at) { return at / kSlots * 2; }

    std::array<Slot, kSlots> slots_;
    std::atomic<std::uint64_t> pushed_{0};
    std::uint64_t popped_ = 0;
};

}  // namespace memplace::migrate
