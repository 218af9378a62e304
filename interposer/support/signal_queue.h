// A queue of fixed size that carries items from signal handlers to a helper thread. Any thread may push, and never
// waits. One at a time may pop.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "interposer/support/metadata.h"

namespace memplace {

template <typename Item>
class SignalQueue {
public:
    explicit SignalQueue(std::size_t capacity) : slots_(metadata::create_array<Slot>(capacity)) {}
    bool is_usable() const { return !slots_.empty(); }

    /// A full queue drops it.
    void push(const Item& item) {
        for (std::uint64_t at = pushed_.load();;) {
            Slot& slot = slots_[at % slots_.size()];
            if (slot.turn.load(std::memory_order_acquire) < turn_to_push(at)) return;
            if (!pushed_.compare_exchange_weak(at, at + 1)) continue;
            slot.item = item;
            slot.turn.store(turn_to_push(at) + 1, std::memory_order_release);
            return;
        }
    }

    bool pop(Item& item) {
        Slot& slot = slots_[popped_ % slots_.size()];
        if (slot.turn.load(std::memory_order_acquire) != turn_to_push(popped_) + 1) return false;
        item = slot.item;
        slot.turn.store(turn_to_push(popped_++) + 2, std::memory_order_release);
        return true;
    }

private:
    struct Slot {
        std::atomic<std::uint64_t> turn;  ///< goes up by one with each push and each pop
        Item item;
    };
    std::uint64_t turn_to_push(std::uint64_t at) const { return at / slots_.size() * 2; }

    std::span<Slot> slots_;
    std::atomic<std::uint64_t> pushed_{0};
    std::uint64_t popped_ = 0;
};

}  // namespace memplace
