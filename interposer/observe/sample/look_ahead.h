// Finds the data that an interrupted thread is working on, from the instructions ahead of it. Safe in a signal handler.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "interposer/base/callback.h"
#include "policy/base/units.h"

namespace memplace::sample {

struct Sighting {
    static constexpr std::size_t kMostAddresses = 12;

    std::span<const Address> seen() const { return {addresses.data(), count}; }
    bool is_full() const { return count == addresses.size(); }
    bool is_written(std::size_t index) const { return (written >> index & 1) != 0; }

    /// One address stands for its page.
    void add(Address address, bool writes = false) {
        const auto is_beside = [&](Address other) { return (other ^ address) < 4 * kKiB; };
        const auto index = static_cast<std::size_t>(std::ranges::find_if(seen(), is_beside) - seen().begin());
        if (index == count && !is_full()) addresses[count++] = address;
        if (index < count && writes) written |= 1U << index;
    }

    Range code;  ///< covers the instructions that use the addresses; empty if those are unknown
    std::size_t count = 0;
    std::array<Address, kMostAddresses> addresses{};
    std::uint32_t written = 0;  ///< a bit for each address that the thread is sure to write to
    bool is_partial = false;    ///< the address of some access could not be worked out
};

/// Sets its flag if the address is of interest.
using Filter = Callback<Address, bool&>;

/// It changes nothing in the thread, and cannot fault.
void look_ahead(const ucontext_t& context, Filter filter, Sighting& sighting);

/// Adds the registers that point at such data. In a function that a loop has called, the loop's pointers are still in
/// those that a callee keeps.
void look_at_registers(const ucontext_t& context, Filter filter, Sighting& sighting);

}  // namespace memplace::sample
