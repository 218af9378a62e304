#include "interposer/features/follow/layout.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "interposer/features/follow/period.h"

namespace memplace::follow {
namespace {

using Part = Layout::Part;

// How unlikely each event is, in eighths of a bit.
constexpr std::uint32_t kBit = 8;
constexpr std::uint32_t kOwnersSample = 1;
constexpr std::uint32_t kStrangersSample = 30;
constexpr std::uint32_t kNewPart = 6 * kBit;

/// A gap between samples belongs to their part unless it is wider than this many of the part's mean gaps.
constexpr Bytes kWidestGap = 8;
/// A smaller object with one user goes to it as a whole, wherever its samples lie.
constexpr Bytes kLargestUndivided = 8 * kMiB;
/// One period is mapped onto this many addresses, whatever its length.
constexpr unsigned kFoldedBits = 32;

std::uint64_t bit_of(Group state) {
    return std::uint64_t{1} << state;
}

/// Finds the likeliest user for each sample's place, by Viterbi's algorithm. A place is either one group's, in which a
/// stranger is rare, or used by all of them alike.
void label(std::span<const Sample> samples, bool expects_owner, const Layout::Scratch& scratch) {
    std::uint64_t present = bit_of(kSeveralGroups);
    for (const Sample& sample : samples) present |= bit_of(sample.group);
    const auto groups = std::max(static_cast<unsigned>(std::popcount(present)) - 1, 2U);
    const auto bits_for = [](unsigned choices) { return kBit * static_cast<unsigned>(std::bit_width(choices - 1)); };

    std::array<std::uint32_t, kSeveralGroups + 1> costs;
    costs.fill(expects_owner ? kBit : kNewPart);
    costs[kSeveralGroups] = 0;
    Group best = kSeveralGroups;
    for (std::size_t index = 0; index < samples.size(); ++index) {
        const std::uint32_t by_switching = costs[best] + kNewPart;
        scratch.states[index] = best;
        scratch.switches[index] = 0;
        std::uint32_t lowest = ~std::uint32_t{0};
        for (std::uint64_t rest = present; rest != 0; rest &= rest - 1) {
            const auto state = static_cast<Group>(std::countr_zero(rest));
            if (by_switching < costs[state]) scratch.switches[index] |= bit_of(state);
            costs[state] = std::min(costs[state], by_switching) + (state == kSeveralGroups ? bits_for(groups)
                                                                   : state == samples[index].group
                                                                       ? kOwnersSample
                                                                       : kStrangersSample + bits_for(groups - 1));
            if (costs[state] > lowest) continue;
            lowest = costs[state];
            best = state;
        }
    }
    for (std::size_t index = samples.size(); index-- > 0;) {
        const Group before = (scratch.switches[index] & bit_of(best)) != 0 ? scratch.states[index] : best;
        scratch.states[index] = std::exchange(best, before);
    }
}

bool is_repeated_evidence(std::span<const Sample> samples) {
    return std::ranges::any_of(samples, [&](const Sample& sample) { return sample.time != samples[0].time; });
}

}  // namespace

Meetings Meetings::among(std::span<const Sample> samples) {
    Meetings meetings;
    Address contested = 0;
    for (std::size_t index = 1; index < samples.size(); ++index) {
        const Sample& left = samples[index - 1];
        const Sample& right = samples[index];
        if (left.time == right.time) continue;
        const std::uint32_t differ = left.group != right.group ? 1 : 0;
        ++meetings.neighbours;
        meetings.across_groups += differ;
        if (left.page() != right.page()) continue;
        ++meetings.on_page;
        meetings.across_groups_on_page += differ;
        if (differ != 0 && std::exchange(contested, left.page()) != left.page()) ++meetings.contested_pages;
    }
    return meetings;
}

Meetings& Meetings::operator+=(const Meetings& other) {
    neighbours += other.neighbours;
    across_groups += other.across_groups;
    on_page += other.on_page;
    across_groups_on_page += other.across_groups_on_page;
    contested_pages += other.contested_pages;
    return *this;
}

Layout Layout::of(Range object, std::span<const Sample> samples, const Meetings& of_site, const Scratch& scratch) {
    constexpr double kWellExplained = 0.9;
    Layout plain;
    plain.divide(object, samples, of_site, scratch);
    const bool is_simple = plain.parts_.size() <= 8 && plain.owned_share_ >= kWellExplained;
    const std::uint64_t frequency = is_simple || plain.shared_share_ > 0.5 ? 0 : find_frequency(samples);
    if (frequency == 0) return plain;

    Layout periodic;
    const Bytes margin = kWidestGap * (samples.back().address - samples.front().address) / samples.size();
    periodic.frequency_ = frequency;
    periodic.repeats_in_ = {samples.front().address - std::min<Bytes>(margin, samples.front().address - object.begin),
                            std::min<Address>(samples.back().address + margin, object.end)};
    const std::span folded = scratch.folded.first(samples.size());
    std::ranges::copy(samples, folded.begin());
    for (Sample& sample : folded) sample.address = periodic.fold(sample.address);
    std::ranges::sort(folded, {}, &Sample::address);
    periodic.divide({0, Address{1} << kFoldedBits}, folded, {}, scratch);
    if (periodic.owned_share_ >= std::max(kWellExplained, plain.owned_share_ - 0.02)) return periodic;
    plain.divide(object, samples, of_site, scratch);
    return plain;
}

void Layout::divide(Range extent, std::span<const Sample> samples, const Meetings& of_site, const Scratch& scratch) {
    label(samples, of_site.show_one_user_each(), scratch);
    std::size_t count = 0;
    std::size_t owned = 0;
    std::size_t shared = 0;
    for (std::size_t first = 0, end = 0; first < samples.size(); first = end) {
        const Group user = scratch.states[first];
        while (end < samples.size() && scratch.states[end] == user) ++end;
        const std::span run = samples.subspan(first, end - first);
        const auto agrees = [&](const Sample& sample) { return user == kSeveralGroups || sample.group == user; };
        const bool is_whole = run.size() == samples.size();
        if (!is_repeated_evidence(run)) continue;
        if (user == kSeveralGroups && !Meetings::among(run).show_sharing() && !(is_whole && of_site.show_sharing()))
            continue;
        (user == kSeveralGroups ? shared : owned) += static_cast<std::size_t>(std::ranges::count_if(run, agrees));
        if (is_whole && extent.size() <= kLargestUndivided) {
            scratch.parts[count++] = {extent, user};
            continue;
        }
        const Bytes widest =
            std::max<Bytes>(kWidestGap * (run.back().address - run.front().address) / run.size(), 2 * kSampledPage);
        const std::size_t first_part = count;
        for (std::size_t index = 0; index < run.size(); ++index) {
            if (!agrees(run[index])) continue;
            const Address address = run[index].address;
            if (index == 0 || !agrees(run[index - 1]) || address - run[index - 1].address > widest)
                scratch.parts[count++] = {{address, address}, user};
            scratch.parts[count - 1].range.end = address + 1;
        }
        if (count == first_part) continue;
        Range& lowest = scratch.parts[first_part].range;
        Range& highest = scratch.parts[count - 1].range;
        if (first == 0 && lowest.begin - extent.begin <= widest) lowest.begin = extent.begin;
        if (end == samples.size() && extent.end - highest.end <= widest) highest.end = extent.end;
    }
    parts_ = scratch.parts.first(count);
    extent_ = extent.size();
    samples_ = samples.size();
    const auto total = static_cast<double>(std::max<std::size_t>(samples.size(), 1));
    owned_share_ = static_cast<double>(owned) / total;
    shared_share_ = static_cast<double>(shared) / total;
}

void Layout::guess_boundaries(double remote_share) {
    const auto for_each_gap = [&](const auto& each) {
        for (std::size_t index = 1; index < parts_.size(); ++index) {
            const Range gap{parts_[index - 1].range.end, parts_[index].range.begin};
            if (!gap.empty() && gap.size() * samples_ <= kWidestGap * extent_) each(index, gap);
        }
    };
    Bytes in_gaps = 0;
    for_each_gap([&](std::size_t, Range gap) { in_gaps += gap.size(); });
    // On average a guess is wrong for a quarter of a gap.
    if (remote_share * static_cast<double>(extent_) <= static_cast<double>(in_gaps) / 3) return;
    for_each_gap([&](std::size_t index, Range gap) {
        parts_[index - 1].range.end = parts_[index].range.begin = gap.begin + gap.size() / 2;
    });
}

Address Layout::fold(Address address) const {
    return (address - repeats_in_.begin) * frequency_ >> (64 - kFoldedBits);
}

Group Layout::user_of(Address address) const {
    if (frequency_ != 0 && !repeats_in_.contains(address)) return kUnknownGroup;
    const Address place = frequency_ != 0 ? fold(address) : address;
    const auto part = std::ranges::upper_bound(parts_, place, {}, [](const Part& one) { return one.range.end; });
    return part != parts_.end() && part->range.contains(place) ? part->user : kUnknownGroup;
}

std::optional<Group> Layout::sole_user_of(Range range) const {
    if (frequency_ != 0) return std::nullopt;
    const auto part = std::ranges::upper_bound(parts_, range.begin, {}, [](const Part& one) { return one.range.end; });
    if (part == parts_.end() || part->range.begin >= range.end) return kUnknownGroup;
    return part->range.begin <= range.begin && range.end <= part->range.end ? std::optional(part->user) : std::nullopt;
}

double Layout::period() const {
    return frequency_ == 0 ? 0 : 0x1p64 / static_cast<double>(frequency_);
}

}  // namespace memplace::follow
