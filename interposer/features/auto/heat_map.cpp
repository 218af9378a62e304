#include "interposer/features/auto/heat_map.h"

#include <algorithm>
#include <array>
#include <utility>

#include "policy/base/hash.h"

namespace memplace::automatic {
namespace {

/// The prefetcher hides some of the slow tier's latency from a stream, and none from a random lookup.
constexpr float kWeightOfStreams = 0.75F;
/// The part of a thread's time on a unit that the fast tier would save.
constexpr float kSlowTierPenalty = 0.5F;
/// What has been hot for a while is expected to stay so for this many times as long.
constexpr float kExpectedRepeats = 4;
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
        slots_[slot] = {.begin = begin};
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

void HeatMap::average_alike(std::span<Unit> units) {
    for (auto first = units.begin(); first != units.end();) {
        const auto end = std::find_if(
            first + 1, units.end(), [&](const Unit& unit) { return unit.object != first->object || unit.object == 0; });
        const std::span run(std::exchange(first, end), end);
        const auto count = static_cast<float>(run.size());
        float samples = 0;
        float time = 0;
        for (const Unit& unit : run) {
            samples += unit.samples / count;
            time += unit.time / count;
        }
        // This is a chi-squared test of the counts.
        float scatter = 0;
        for (const Unit& unit : run) scatter += (unit.samples - samples) * (unit.samples - samples);
        const float excess = scatter - samples * count;
        if (excess > 0 && excess * excess > kLeastDeviations * kLeastDeviations * 2 * count * samples * samples)
            continue;
        for (Unit& unit : run) {
            unit.samples = samples;
            unit.time = time;
            unit.alike = count;
        }
    }
}

void HeatMap::note_exchange(const Unit& came, const Unit& left) {
    if (Unit* unit = 4 * left.time > came.time ? slot_for(left.begin) : nullptr)
        unit->departures = std::min(unit->departures + 1, 2U);
}

bool HeatMap::should_exchange(const Unit& slow, const Unit& fast, Nanoseconds cost) {
    const float gain = slow.time - fast.time;
    if (slow.time <= kLeastRatio * std::array{1.0F, 3.0F, 9.0F}[slow.departures] * fast.time) return false;
    const auto variance_of = [](const Unit& unit) {
        return unit.time * unit.time / std::max(unit.samples * unit.alike, 1.0F);
    };
    const float variance = variance_of(slow) + variance_of(fast);
    return gain * gain > kLeastDeviations * kLeastDeviations * variance &&
           kExpectedRepeats * kSlowTierPenalty * gain > static_cast<float>(cost);
}

}  // namespace memplace::automatic
