#include "interposer/features/auto/heat_map.h"

#include <algorithm>
#include <array>

#include "policy/base/hash.h"

namespace memplace::automatic {
namespace {

/// The prefetcher hides some of the slow tier's latency from a stream, and none from a random lookup.
constexpr float kWeightOfStreams = 0.75F;
/// The part of a thread's time on a unit that the fast tier would save.
constexpr float kSlowTierPenalty = 0.5F;
constexpr float kLeastRatio = 1.25F;
/// The hottest of many equal units is some standard deviations above the coldest.
constexpr float kLeastDeviations = 3.5F;

}  // namespace

std::size_t HeatMap::search(Address begin) const {
    std::size_t slot = Hash().add(begin).value() % kSlots;
    while (slots_[slot].begin != begin && slots_[slot].begin != 0) slot = (slot + 1) % kSlots;
    return slot;
}

/// Null if the map is full.
HeatMap::Unit* HeatMap::slot_for(Address begin) {
    const std::size_t slot = search(begin);
    if (slots_[slot].begin == 0) {
        if (used_count_ == used_.size() || begin == 0) return nullptr;
        used_[used_count_++] = static_cast<std::uint32_t>(slot);
        slots_[slot].begin = begin;
    }
    return &slots_[slot];
}

void HeatMap::add(const follow::Sample& sample) {
    Unit* unit = slot_for(round_down(sample.address, unit_));
    if (unit == nullptr) return;
    ++new_samples_;
    unit->samples += 1;
    unit->time += static_cast<float>(sample.weight) * (sample.is_irregular ? 1 : kWeightOfStreams);
}

void HeatMap::cool(float share) {
    new_samples_ = 0;
    for (const std::uint32_t slot : used_.first(used_count_)) {
        slots_[slot].samples *= share;
        slots_[slot].time *= share;
    }
}

HeatMap::Unit HeatMap::at(Address begin) const {
    const Unit& found = slots_[search(begin)];
    return found.begin == 0 ? Unit{.begin = begin} : found;
}

void HeatMap::note_exchange(const Unit& came, const Unit& left) {
    if (Unit* unit = 4 * left.time > came.time ? slot_for(left.begin) : nullptr)
        unit->departures = std::min(unit->departures + 1, 2U);
}

bool HeatMap::should_exchange(const Unit& slow, const Unit& fast, Nanoseconds cost) {
    const float gain = slow.time - fast.time;
    if (slow.time <= kLeastRatio * std::array{1.0F, 3.0F, 9.0F}[slow.departures] * fast.time) return false;
    const float variance = slow.time * slow.time / slow.samples + fast.time * fast.time / std::max(fast.samples, 1.0F);
    return gain * gain > kLeastDeviations * kLeastDeviations * variance &&
           kSlowTierPenalty * gain > static_cast<float>(cost);
}

}  // namespace memplace::automatic
