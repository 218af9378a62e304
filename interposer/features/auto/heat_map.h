// Knows how much the program's threads have lately waited for each unit of a rule's addresses, and which units should
// change places between the fast tier and the slow one. Pure logic; the caller serialises its use.
#pragma once

#include <span>

#include "interposer/features/follow/sample.h"
#include "interposer/support/metadata.h"

namespace memplace::automatic {

class HeatMap {
public:
    struct Unit {
        Address begin = 0;
        Address object = 0;  ///< the one that holds all of it, or 0
        float samples = 0;
        float time = 0;   ///< nanoseconds
        float alike = 1;  ///< the units of which those two are the means
        /// How often it has left the fast tier for a unit that was not much hotter. A unit seems hotter in the slow one
        /// just because it is slow there, so each time that it has left, it must be three times as hot to come back.
        unsigned departures = 0;
    };

    /// `unit` is a power of two.
    explicit HeatMap(Bytes unit) : unit_(unit) {}
    bool is_usable() const { return !slots_.empty() && !used_.empty(); }
    Bytes unit() const { return unit_; }

    void add(const follow::Sample& sample);
    /// Keeps that share of all heat.
    void cool(float share);
    /// Since the map was last cooled.
    std::size_t new_samples() const { return new_samples_; }

    /// With no heat if it has not been sampled.
    Unit at(Address begin) const;
    void for_each(const auto& each) const {
        for (const std::uint32_t slot : used_.first(used_count_)) each(slots_[slot]);
    }
    /// Where an object's units differ only by chance, it gives them their mean, which is known far sooner than the heat
    /// of any one. They are in the order of their addresses.
    static void average_alike(std::span<Unit> units);
    void note_exchange(const Unit& came, const Unit& left);

    /// Whether a unit in the slow tier is hotter than one in the fast tier beyond chance, and by enough to pay
    /// for an exchange that takes `cost`.
    static bool should_exchange(const Unit& slow, const Unit& fast, Nanoseconds cost);

private:
    static constexpr std::size_t kSlots = std::size_t{1} << 18;

    Unit* slot_for(Address begin);
    std::size_t search(Address begin) const;

    Bytes unit_;
    std::span<Unit> slots_ = metadata::create_array<Unit>(kSlots);
    std::span<std::uint32_t> used_ = metadata::create_array<std::uint32_t>(kSlots / 2);
    std::size_t used_count_ = 0;
    std::size_t new_samples_ = 0;
};

}  // namespace memplace::automatic
